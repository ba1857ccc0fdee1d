// Which of NVIDIA's libraries this machine has.

#include "kernels/cuda/api/cublaslt.h"
#include "kernels/cuda/api/cudnn.h"
#include "kernels/cuda/api/nvrtc.h"
#include "kernels/cuda/card.h"

namespace sampan::gpu {

std::string missing_libraries() {
  std::string problems;
  for (cuda::Library* library :
       {&cuda::driver_library, &cuda::nvrtc_library, &cuda::cublaslt_library, &cuda::cudnn_library}) {
    const std::string problem = library->problem();
    problems += (problems.empty() || problem.empty() ? "" : "\n") + problem;
  }
  return problems;
}

int64_t cudnn_version() { return static_cast<int64_t>(cuda::cudnnGetVersion()); }

}  // namespace sampan::gpu

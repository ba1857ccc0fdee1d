// Which of NVIDIA's libraries this machine has.

#include "kernels/cuda/card.h"

namespace sampan::gpu {

std::string missing_libraries() { return cuda::driver_library.problem(); }

int64_t cudnn_version() { return cuda::Function<size_t()>(cuda::driver_library, "cudnnGetVersion")(); }

}  // namespace sampan::gpu

#include "kernels/cuda/kernel_table.h"

#include <unordered_map>
#include <vector>

#include "kernels/cuda/families/families.h"
#include "kernels/cuda/libraries/kernels.h"
#include "kernels/cuda/memory.h"

namespace sampan::cuda {
namespace {

using Table = std::unordered_map<std::string_view, std::vector<Kernel>>;

Table& table() {
  static auto* const kernels = new Table;  // a daemon thread may still compute while the process exits
  return *kernels;
}

// An operator's kernels are asked in the order in which they are added.
void fill_table() {
  add_library_kernels();
  add_generated_kernels();
}

const std::vector<Kernel>* find_kernels(std::string_view name) {
  [[maybe_unused]] static const bool filled = (fill_table(), true);
  const auto found = table().find(name);
  return found != table().end() ? &found->second : nullptr;
}

}  // namespace

void add_kernel(std::string_view name, Kernel kernel) { table()[name].push_back(kernel); }

}  // namespace sampan::cuda

namespace sampan::gpu {

bool has_kernel(std::string_view name) { return cuda::find_kernels(name) != nullptr; }

bool run_kernel(const KernelCall& call) {
  const std::vector<cuda::Kernel>* const kernels = cuda::find_kernels(call.name);
  if (kernels == nullptr) return false;
  cuda::note_uses(call);
  for (const cuda::Kernel kernel : *kernels) {
    cuda::use_card(call.device);
    if (kernel(call)) return true;
  }
  return false;
}

}  // namespace sampan::gpu

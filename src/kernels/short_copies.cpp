#include "kernels/short_copies.h"

#include "kernels/transfer.h"
#include "sampan/core/gpu.h"
#include "sampan/core/placement.h"

namespace sampan {

bool ShortCopies::is_short(const Tensor& tensor) {
  constexpr int64_t kMostBytes = int64_t{16} << 10;
  return is_gpu(tensor.device()) && !tensor.is_list() && tensor.nbytes() <= kMostBytes && tensor.is_contiguous() &&
         item_size(tensor.dtype()) % sizeof(uint32_t) == 0;
}

bool ShortCopies::add(const Tensor& source, const Tensor& target) {
  const Device device = (targets_.empty() ? target : targets_.front()).device();
  if (source.device() != device || target.device() != device) return false;
  if (source.meta() != target.meta() || !is_short(source) || !is_short(target)) return false;
  sources_.push_back(source);
  targets_.push_back(target);
  return true;
}

void ShortCopies::run() {
  if (std::ssize(targets_) < kLeastJoined) {
    for (size_t i = 0; i < targets_.size(); ++i) copy_anywhere(sources_[i], targets_[i]);
  } else {
    const gpu::Argument sources = sources_;
    gpu::run_kernel({"copy_together", targets_.front().device(), {&sources, 1}, targets_});
  }
}

}  // namespace sampan

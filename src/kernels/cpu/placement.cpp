#include "kernels/cpu/declared/placement.h"

#include "kernels/transfer.h"
#include "sampan/core/placement.h"

namespace sampan::cpu {

Tensor to_device(const Context& context, const Tensor& x, int64_t card) {
  Tensor out = Tensor::empty(x.shape(), x.dtype(), usable_device(card));
  copy_anywhere(context, x, out);
  return out;
}

}  // namespace sampan::cpu

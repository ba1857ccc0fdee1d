#include "ops/placement/rules.h"

#include "sampan/core/placement.h"

namespace sampan::ops {

TensorMeta infer_to_device(const Tensor& x, int64_t card) {
  usable_device(card);
  return {x.shape(), x.dtype()};
}

}  // namespace sampan::ops

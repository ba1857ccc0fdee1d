#include "ops/special/rules.h"

namespace sampan::ops {

TensorMeta infer_special(const Tensor& x) { return {x.shape(), x.dtype()}; }

TensorMeta infer_polygamma(const Tensor& x, int64_t n) {
  check(n >= 0 && n <= INT32_MAX, "n must be in [0, 2**31), but is {}.", n);
  return infer_special(x);
}

TensorMeta infer_incomplete_gamma(const Tensor& x, const Tensor& y) {
  return {broadcast_shapes(x.shape(), y.shape()), x.dtype()};
}

}  // namespace sampan::ops

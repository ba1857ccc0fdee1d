#include "ops/scan/rules.h"

namespace sampan::ops {

TensorMeta infer_scan(const Tensor& x, int64_t axis) {
  normalize_axis(axis, x.rank());
  return {x.shape(), x.dtype()};
}

TensorMeta infer_linear_recurrence(const Tensor& factor, const Tensor& term, int64_t axis, bool reverse) {
  check(may_equal(factor.shape(), term.shape()), "factor and term must have one shape, but have {} and {}.",
        factor.shape(), term.shape());
  return infer_scan(term, axis);
}

TensorMeta infer_running_extreme_position(const Tensor& x, int64_t axis, bool largest) {
  return {infer_scan(x, axis).shape, DType::int64};
}

}  // namespace sampan::ops

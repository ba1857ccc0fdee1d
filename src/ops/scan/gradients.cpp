#include "ops/scan/gradients.h"

#include <limits>

#include "ops/elementwise/gradients.h"
#include "ops/shape/gradients.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/scan.h"
#include "sampan/ops/shape.h"

namespace sampan::ops {
namespace {

// For each element the one that a scan meets before it, and `first` where there is none.
Tensor previous(const Tensor& x, int64_t axis, bool reverse, double first) {
  if (x.rank() == 0) return full({}, Tensor::number(first), x.dtype());
  Shape paddings(2 * x.shape().size());
  axis = normalize_axis(axis, x.rank());
  paddings[2 * axis] = reverse ? -1 : 1;
  paddings[2 * axis + 1] = reverse ? 1 : -1;
  return with_shape(pad(x, paddings, Tensor::number(first)), x.shape());
}

// The whole gradient of each result of a recurrence, through the later results too.
Tensor carried_back(const Tensor& grad, const Tensor& factor, int64_t axis, bool reverse) {
  return linear_recurrence(previous(conj(factor), axis, !reverse, 0), grad, axis, !reverse);
}

}  // namespace

TensorList linear_recurrence_gradient(const Tensor& grad, const Tensor& factor, const Tensor& out, int64_t axis,
                                      bool reverse) {
  const Tensor total = carried_back(grad, factor, axis, reverse);
  return {total * conj(previous(out, axis, reverse, 0)), total};
}

Tensor cumprod_gradient(const Tensor& grad, const Tensor& x, const Tensor& out, int64_t axis) {
  return carried_back(grad, x, axis, false) * conj(previous(out, axis, false, 1));
}

Tensor logcumsumexp_gradient(const Tensor& grad, const Tensor& x, const Tensor& out, int64_t axis) {
  constexpr double kNothing = -std::numeric_limits<double>::infinity();
  const Tensor total = except_where(equal(out, Tensor::number(kNothing)), out);  // masked elements get zero, not NaN
  return carried_back(grad, exp(previous(out, axis, false, kNothing) - total), axis, false) * exp(x - total);
}

}  // namespace sampan::ops

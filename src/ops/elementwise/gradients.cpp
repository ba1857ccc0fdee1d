#include "ops/elementwise/gradients.h"

#include "sampan/ops/arithmetic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"

namespace sampan::ops {
namespace {

Tensor is_zero(const Tensor& x) { return logical_not(x); }

}  // namespace

Tensor only_where(const Tensor& condition, const Tensor& grad) { return where(condition, grad, Tensor::number(0)); }
Tensor except_where(const Tensor& condition, const Tensor& grad) { return where(condition, Tensor::number(0), grad); }

Tensor nonzero_or_one(const Tensor& x) { return where(is_zero(x), Tensor::number(1), x); }

Tensor share_if_greater(const Tensor& grad, const Tensor& x, const Tensor& y) {
  return except_where(less_than(x, y), where(equal(x, y), grad * 0.5, grad));
}

// x^0 is constant, also at zero, where y x^(y - 1) would be 0 times infinity.
Tensor pow_base_gradient(const Tensor& grad, const Tensor& x, const Tensor& y) {
  if (y.rank() == 0 && !grad_enabled()) return grad * conj(y * pow(x, nonzero_or_one(y) - 1));
  // A higher order may differentiate with respect to y, so it must not be replaced where x^-1 is finite.
  return grad * conj(y * pow(where(logical_or(x, y), x, Tensor::number(1)), y - 1));
}

// 0^y is constant for positive y.
Tensor pow_exponent_gradient(const Tensor& grad, const Tensor& x, const Tensor& y) {
  return grad * conj(pow(x, y) * log(nonzero_or_one(x)));
}

// A complex sign moves only along the unit circle.
Tensor sign_gradient(const Tensor& grad, const Tensor& x) {
  if (!is_complex(x.dtype())) return zeros(x.meta());
  return angle_gradient(imag(grad * conj(sign(x))), x);
}

Tensor angle_gradient(const Tensor& grad, const Tensor& x) {
  if (!is_complex(x.dtype())) return zeros(x.meta());
  return except_where(is_zero(x), grad * Tensor::number(0.0, 1.0) / conj(nonzero_or_one(x)));
}

}  // namespace sampan::ops

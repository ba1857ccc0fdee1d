#include "ops/reduction/gradients.h"

#include "kernels/cpu/reduction/axis_set.h"
#include "ops/elementwise/gradients.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/reduction.h"

namespace sampan::ops {
namespace {

// A count would overflow float16.
Tensor divide_by_count(const Tensor& grad, const Tensor& count) {
  if (is_half(grad.dtype())) return cast(divide_by_count(cast(grad, DType::float32), count), grad.dtype());
  return grad / (count.is_weak() ? count : cast(count, real_dtype(grad.dtype())));
}

}  // namespace

Tensor with_reduced_axes(const Tensor& result, const Shape& shape, const IntList& axis) {
  if (result.rank() == 0 || result.rank() == std::ssize(shape)) return result;
  return reshape(result, AxisSet(axis, std::ssize(shape)).result_shape(shape, true));
}

Tensor mean_gradient(const Tensor& grad, const Shape& shape, const IntList& axis) {
  const Dim count = AxisSet(axis, std::ssize(shape)).count(shape);
  return expand(with_reduced_axes(divide_by_count(grad, number(count)), shape, axis), shape);
}

// Each element's gradient is the product of the others, which a division gives for all but the zeros.
Tensor prod_gradient(const Tensor& grad, const Tensor& x, const IntList& axis) {
  const Tensor is_zero = logical_not(x);
  const Tensor divisor = nonzero_or_one(x);
  const Tensor zero_count = sum(is_zero, axis, true);
  const Tensor nonzero_product = prod(divisor, axis, true);
  Tensor at_zeros = only_where(equal(zero_count, Tensor::number(1)), nonzero_product);
  if (grad_enabled()) {
    // With two zeros the product of the others is zero, but has a slope along the other zero.
    const Tensor zero_values = only_where(is_zero, x);
    const Tensor other_zero = sum(zero_values, axis, true) - zero_values;
    at_zeros = where(equal(zero_count, Tensor::number(2)), nonzero_product * other_zero, at_zeros);
  }
  const Tensor others = where(is_zero, at_zeros, prod(x, axis, true) / divisor);
  return with_reduced_axes(grad, x.shape(), axis) * conj(others);
}

Tensor extreme_gradient(const Tensor& grad, const Tensor& x, const Tensor& extreme, const IntList& axis) {
  const Tensor chosen = logical_or(equal(x, with_reduced_axes(extreme, x.shape(), axis)), isnan(x));
  return only_where(chosen, divide_by_count(with_reduced_axes(grad, x.shape(), axis), sum(chosen, axis, true)));
}

}  // namespace sampan::ops

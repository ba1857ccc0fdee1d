#include "ops/fourier/gradients.h"

#include "ops/shape/gradients.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/creation.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/fourier.h"

namespace sampan::ops {
namespace {

// How often each frequency of half a spectrum occurs in the whole of `size` points: twice, but for zero and the
// highest.
Tensor multiplicity(const Tensor& half, int64_t axis, Dim size) {
  Shape shape(half.rank() - axis, 1);
  shape.front() = half.dim(axis);
  const Tensor bins = reshape(arange(0, half.dim(axis), 1, DType::int64), shape);
  const Tensor mirrored = logical_and(greater_than(bins, number(0)), less_than(bins + bins, number(size)));
  return cast(mirrored, real_dtype(half.dtype())) + 1.0;
}

}  // namespace

Tensor fft_r2c_gradient(const Tensor& out_grad, const Shape& shape, const IntList& axes, const std::string& scaling) {
  const int64_t last = normalize_axis(axes.back(), out_grad.rank());
  return fft_c2r(out_grad / multiplicity(out_grad, last, shape[last]), axes, shape[last], scaling);
}

Tensor fft_c2r_gradient(const Tensor& out_grad, const Shape& shape, const IntList& axes, const std::string& scaling) {
  const int64_t last = normalize_axis(axes.back(), out_grad.rank());
  const Tensor half = with_shape(fft_r2c(out_grad, axes, scaling), shape);
  return half * multiplicity(half, last, out_grad.dim(last));
}

}  // namespace sampan::ops

#include "ops/fourier/rules.h"
#include "ops/operands.h"
#include "sampan/core/windows.h"

namespace sampan::ops {
namespace {

// Returns the position of the last axis.
int64_t check_transform(const Tensor& x, const IntList& axes, const std::string& scaling) {
  check(x.rank() > 0 && !axes.empty(), "there is nothing to transform in the axes {} of the shape {}.", axes,
        x.shape());
  axis_bits(axes, x.rank());
  check(scaling == "none" || scaling == "sqrt" || scaling == "full", "scaling must be none, sqrt or full, but is {}.",
        scaling);
  return normalize_axis(axes.back(), x.rank());
}

}  // namespace

TensorMeta infer_fft_c2c(const Tensor& x, const IntList& axes, bool forward, const std::string& scaling) {
  check_transform(x, axes, scaling);
  return {x.shape(), x.dtype()};
}

TensorMeta infer_fft_r2c(const Tensor& x, const IntList& axes, const std::string& scaling) {
  const int64_t last = check_transform(x, axes, scaling);
  Shape shape = x.shape();
  shape[last] = shape[last] / 2 + 1;
  return {shape, complex_dtype(x.dtype())};
}

TensorMeta infer_fft_c2r(const Tensor& x, const IntList& axes, Dim size, const std::string& scaling) {
  const int64_t last = check_transform(x, axes, scaling);
  check(may_be_at_least(size, 0) && may_equal(x.dim(last), size / 2 + 1), "{} frequencies do not give {} points.",
        x.dim(last), size);
  Shape shape = x.shape();
  shape[last] = size;
  return {shape, real_dtype(x.dtype())};
}

}  // namespace sampan::ops

#include "ops/linalg/rules.h"

namespace sampan::ops {
namespace {

// Two precisions do not mix, as a product is too costly to widen unasked. Integers and reals join a wider kind.
DType product_dtype(DType x, DType y) {
  if (x == y) return x;
  if (is_inexact(x) && (is_integer(y) || y == real_dtype(x))) return x;
  check(is_inexact(y) && (is_integer(x) || x == real_dtype(y)),
        "the operands must have the same dtype, but are {} and {}. Convert one with astype.", x, y);
  return y;
}

Shape batch_of(const Tensor& x) { return {x.shape().begin(), x.shape().end() - (x.rank() == 1 ? 1 : 2)}; }

}  // namespace

TensorMeta infer_matmul(const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y) {
  check(x.rank() > 0 && y.rank() > 0, "x and y must be at least 1-D, but their shapes are {} and {}.", x.shape(),
        y.shape());
  const Dim x_depth = x.dim(x.rank() > 1 && transpose_x ? -2 : -1);
  const Dim y_depth = y.dim(y.rank() > 1 && !transpose_y ? -2 : -1);
  check(may_equal(x_depth, y_depth),
        "x of shape {}{} has {} columns, but y of shape {}{} has {} rows. These must be equal.", x.shape(),
        transpose_x ? ", transposed," : "", x_depth, y.shape(), transpose_y ? ", transposed," : "", y_depth);
  Shape shape = broadcast_shapes(batch_of(x), batch_of(y));
  if (x.rank() > 1) shape.push_back(x.dim(transpose_x ? -1 : -2));
  if (y.rank() > 1) shape.push_back(y.dim(transpose_y ? -2 : -1));
  return {shape, product_dtype(x.dtype(), y.dtype())};
}

TensorMeta infer_linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  check(x.rank() > 0 && weight.rank() == 2, "x must be at least 1-D and weight 2-D, but their shapes are {} and {}.",
        x.shape(), weight.shape());
  check(may_equal(x.dim(-1), weight.dim(0)),
        "x of shape {} has {} features, but weight of shape {} takes {}. Check the width of the preceding layer.",
        x.shape(), x.dim(-1), weight.shape(), weight.dim(0));
  check(x.dtype() == weight.dtype(), "x and weight must have the same dtype, but are {} and {}.", x.dtype(),
        weight.dtype());
  if (bias.defined()) {
    check(bias.rank() == 1 && (bias.dim(0) == 1 || may_equal(bias.dim(0), weight.dim(1))),
          "bias must have the shape [{}] to go with weight of shape {}, but has {}.", weight.dim(1), weight.shape(),
          bias.shape());
    check(bias.dtype() == x.dtype(), "x and bias must have the same dtype, but are {} and {}.", x.dtype(),
          bias.dtype());
  }
  Shape shape = x.shape();
  shape.back() = weight.dim(1);
  return {shape, x.dtype()};
}

}  // namespace sampan::ops

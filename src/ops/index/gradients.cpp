#include "ops/index/gradients.h"

#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/creation.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/index.h"
#include "sampan/ops/shape.h"

namespace sampan::ops {
namespace {

// A different number for each element. Putting these and taking them back shows which writes were overwritten.
Tensor serial_numbers(const Shape& shape) {
  return reshape(progression(element_count(shape), Tensor::number(0), Tensor::number(1), DType::int64), shape);
}

// A value's factor is the product of all else at its place. Zeros are counted apart, since they cannot be divided out.
TensorList product_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& indices, const Tensor& values,
                            int64_t axis) {
  const Tensor is_zero = equal(values, Tensor::number(0));
  const Tensor zero_flags = cast(is_zero, DType::int64);
  const Tensor zero_counts = put_along_axis(zeros({x.shape(), DType::int64}), indices, zero_flags, axis, true);
  const Tensor no_other_zero = equal(take_along_axis(zero_counts, indices, axis), zero_flags);
  const Tensor factors = where(is_zero, Tensor::number(1), values);
  const Tensor products = reduce_along_axis(out_grad * x, indices, factors, axis, "multiply");
  return {reduce_along_axis(out_grad, indices, values, axis, "multiply"),
          where(no_other_zero, take_along_axis(products, indices, axis) / factors, Tensor::number(0))};
}

// All that tie for the extreme share its gradient equally.
TensorList extreme_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& indices, const Tensor& values,
                            const Tensor& out, int64_t axis) {
  const Tensor x_wins = cast(equal(x, out), x.dtype());
  const Tensor value_wins = cast(equal(values, take_along_axis(out, indices, axis)), x.dtype());
  const Tensor share = out_grad / put_along_axis(x_wins, indices, value_wins, axis, true);
  return {share * x_wins, take_along_axis(share, indices, axis) * value_wins};
}

}  // namespace

Tensor index_get_survivors(const Tensor& x, const TensorList& indices, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  const Dim* first = x.shape().begin() + axis;
  Shape picks;
  for (const Tensor& index : indices) picks = broadcast_shapes(picks, index.shape());
  const Tensor serials = serial_numbers(picks);
  const Tensor written =
      index_put(zeros({Shape(first, first + indices.size()), DType::int64}), indices, serials, false, 0);
  const Tensor survives = equal(index_get(written, indices, 0), serials);
  picks.resize(picks.size() + x.shape().size() - axis - indices.size(), 1);
  return where(reshape(survives, picks), index_get(x, indices, axis), Tensor::number(0));
}

Tensor take_survivors(const Tensor& x, const Tensor& indices, int64_t axis) {
  const Tensor serials = serial_numbers(indices.shape());
  const Tensor written = put_along_axis(zeros({x.shape(), DType::int64}), indices, serials, axis, false);
  return where(equal(take_along_axis(written, indices, axis), serials), take_along_axis(x, indices, axis),
               Tensor::number(0));
}

TensorList reduce_along_axis_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& indices,
                                      const Tensor& values, const Tensor& out, int64_t axis,
                                      const std::string& reduce) {
  if (reduce == "multiply") return product_gradient(out_grad, x, indices, values, axis);
  return extreme_gradient(out_grad, x, indices, values, out, axis);
}

Tensor embedding_gradient(const Tensor& out_grad, const Tensor& ids, const Shape& weight_shape, int64_t padding_idx,
                          bool scale_grad_by_freq) {
  Tensor rows = out_grad;
  if (padding_idx >= 0) {
    rows = where(unsqueeze(equal(ids, Tensor::number(padding_idx)), {-1}), Tensor::number(0), rows);
  }
  if (scale_grad_by_freq) {
    const Tensor uses = index_sum(Tensor::number(1), {ids}, 0, {weight_shape[0], 1});
    rows = rows / cast(index_get(uses, {ids}, 0), rows.dtype());
  }
  return index_sum(rows, {ids}, 0, weight_shape);
}

Tensor order_gradient(const Tensor& out_grad, const Tensor& indices, const TensorMeta& x, int64_t axis) {
  return put_along_axis(zeros(x), indices, out_grad, axis, true);
}

}  // namespace sampan::ops

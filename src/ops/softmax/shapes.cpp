#include "ops/operands.h"
#include "ops/softmax/rules.h"

namespace sampan::ops {
namespace {

Shape loss_shape(const Shape& shape, const Tensor& label, const Tensor& weight, int64_t axis,
                 const std::string& reduction) {
  check(reduction == "mean_of_all" || reduction == "mean" || reduction == "sum" || reduction == "none",
        "reduction must be 'none', 'sum', 'mean' or 'mean_of_all', but is '{}'.", reduction);
  const int64_t rank = std::ssize(shape);
  check(rank > 0, "the input needs an axis of classes, but is 0-D.");
  axis = normalize_axis(axis, rank);
  Shape expected;
  for (int64_t i = 0; i < rank; ++i) {
    if (i != axis || label.rank() == rank) expected.push_back(i == axis ? Dim(1) : shape[i]);
  }
  check(may_equal(label.shape(), expected),
        "the label must have the input's shape {} with axis {} left out or of size 1, but has shape {}.", shape, axis,
        label.shape());
  check(!is_complex(label.dtype()), "the label must hold class numbers, but is {}.", label.dtype());
  if (weight.defined()) {
    check(weight.rank() == 1 && may_equal(weight.dim(0), shape[axis]) && !is_complex(weight.dtype()),
          "the weight must have a real entry for each of the {} classes, but is {}.", shape[axis], weight.meta());
  }
  return reduction == "none" ? label.shape() : Shape();
}

}  // namespace

TensorMeta infer_softmax(const Tensor& x, int64_t axis) {
  normalize_axis(axis, x.rank());
  return {x.shape(), x.dtype()};
}

TensorMeta infer_softmax_grad(const Tensor& y, const Tensor& y_grad, int64_t axis) {
  check_operand("y_grad", y_grad, y.shape(), y.dtype());
  return infer_softmax(y, axis);
}

TensorMeta infer_nll_loss(const Tensor& x, const Tensor& label, const Tensor& weight, int64_t axis,
                          int64_t ignore_index, const std::string& reduction) {
  return {loss_shape(x.shape(), label, weight, axis, reduction), x.dtype()};
}

TensorMeta infer_nll_loss_grad(const Tensor& loss_grad, const Tensor& label, const Tensor& weight, const Shape& shape,
                               int64_t axis, int64_t ignore_index, const std::string& reduction) {
  check_operand("loss_grad", loss_grad, loss_shape(shape, label, weight, axis, reduction), loss_grad.dtype());
  return {shape, loss_grad.dtype()};
}

MetaList infer_cross_entropy(const Tensor& logits, const Tensor& label, const Tensor& weight, int64_t axis,
                             int64_t ignore_index, const std::string& reduction) {
  return {infer_nll_loss(logits, label, weight, axis, ignore_index, reduction), infer_softmax(logits, axis)};
}

TensorMeta infer_cross_entropy_grad(const Tensor& probabilities, const Tensor& loss_grad, const Tensor& label,
                                    const Tensor& weight, int64_t axis, int64_t ignore_index,
                                    const std::string& reduction) {
  check_operand("loss_grad", loss_grad, loss_shape(probabilities.shape(), label, weight, axis, reduction),
                probabilities.dtype());
  return {probabilities.shape(), probabilities.dtype()};
}

TensorMeta infer_binary_cross_entropy(const Tensor& x, const Tensor& label) {
  check(may_equal(x.shape(), label.shape()), "the input and the label must have one shape, but have {} and {}.",
        x.shape(), label.shape());
  return {x.shape(), x.dtype()};
}

}  // namespace sampan::ops

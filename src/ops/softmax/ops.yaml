- op: softmax
  args: (Tensor x, int axis = -1)
  dtypes: [floating]
  widen: true
  inplace: true
  grad:
    x: softmax_gradient(out, out_grad, axis)

- op: log_softmax
  args: (Tensor x, int axis = -1)
  dtypes: [floating]
  widen: true
  infer: infer_softmax
  grad:
    x: log_softmax_gradient(out, out_grad, axis)

- op: softmax_grad
  args: (Tensor y, Tensor y_grad, int axis)
  dtypes: [floating]
  widen: true

- op: log_softmax_grad
  args: (Tensor y, Tensor y_grad, int axis)
  dtypes: [floating]
  widen: true
  infer: infer_softmax_grad

# Minus the element that each label picks along `axis`, times its class's weight; zero where the label is `ignore_index`.
# `label` has the shape of x, with `axis` left out or of size 1. `reduction` is one of
#   none         the result has the shape of `label`;
#   sum
#   mean         the sum over the total weight of the labels that are not ignored; zero if there is none;
#   mean_of_all  the sum over the number of labels, ignored or not.
- op: nll_loss
  args: (Tensor x, Tensor label, Tensor? weight, int axis, int ignore_index, str reduction)
  dtypes: [floating]
  widen: true
  non_differentiable: [label, weight]
  grad:
    x: nll_loss_grad(out_grad, label, weight, x.shape(), axis, ignore_index, reduction)

- op: nll_loss_grad
  args: (Tensor loss_grad, Tensor label, Tensor? weight, Dim[] shape, int axis, int ignore_index, str reduction)
  dtypes: [floating]
  widen: true
  non_differentiable: [label, weight]
  grad:
    loss_grad: nll_loss(out_grad, label, weight, axis, ignore_index, reduction)

# nll_loss(log_softmax(logits)), and softmax(logits), which is all that the gradient needs.
- op: cross_entropy
  args: (Tensor logits, Tensor label, Tensor? weight, int axis, int ignore_index, str reduction)
  output: (loss, probabilities)
  dtypes: [floating]
  widen: true
  non_differentiable: [label, weight]
  grad:
    logits: >-
      cross_entropy_gradient(probabilities, loss_grad, probabilities_grad, label, weight, axis, ignore_index, reduction)

- op: cross_entropy_grad
  args: (Tensor probabilities, Tensor loss_grad, Tensor label, Tensor? weight, int axis, int ignore_index, str reduction)
  dtypes: [floating]
  widen: true

# Each logarithm is held above -100.
- op: binary_cross_entropy
  args: (Tensor x, Tensor label)
  dtypes: [floating]
  promote: [x, label]
  widen: true
  non_differentiable: [label]
  grad:
    x: binary_cross_entropy_gradient(x, label, out_grad)

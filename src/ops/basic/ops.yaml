# What the dispatcher, the tracer and autograd are themselves written in.

- op: constant
  args: (Data value)
  weak: true

# One size of a tensor, as a weak int.
- op: dim_size
  args: (Tensor x, int axis)
  weak: true
  strided: true
  non_differentiable: [x]

# The one element of a tensor, as a weak scalar.
- op: item
  args: (Tensor x)
  weak: true
  strided: true
  kernel: assign
  non_differentiable: [x]

- op: assign
  args: (Tensor x)
  strided: true
  grad:
    x: out_grad

- op: cast
  args: (Tensor x, DType dtype)
  strided: true
  grad:
    x: out_grad

- op: detach
  args: (Tensor x)
  infer: infer_assign
  view: out
  non_differentiable: [x]

# `value`, given the shape and dtype of `x`.
- op: overwrite
  args: (Tensor x, Tensor value)
  strided: true
  inplace: {x: out}
  twin: assign_
  grad:
    x: zeros(x.meta())
    value: out_grad

# The elements of `value`, with the gradient going to `x`: what a write that autograd does not see amounts to.
- op: set_value
  args: (Tensor x, Tensor value)
  strided: true
  kernel: overwrite
  inplace: {x: out}
  untracked: true
  non_differentiable: [value]
  grad:
    x: out_grad

- op: full
  args: (Dim[] shape, Tensor value, DType dtype)
  non_differentiable: [value]

- op: expand
  args: (Tensor x, Dim[] shape)
  strided: true
  grad:
    x: out_grad

- op: reshape
  args: (Tensor x, Dim[] shape)
  view: reshape(out, x.shape())
  may_copy: true
  inplace: true
  grad:
    x: reshape(out_grad, x.shape())

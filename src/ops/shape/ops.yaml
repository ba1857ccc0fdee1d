# Views.

- op: transpose
  args: (Tensor x, int[] perm)
  view: transpose(out, inverse_permutation(perm))
  inplace: true
  grad:
    x: transpose(out_grad, inverse_permutation(perm))

# Each of `axis` must have size 1. With `all`, no other may: a graph built for a symbolic size refuses to run where
# eager code would have dropped that axis too.
- op: squeeze
  args: (Tensor x, int[] axis, bool all = false)
  view: reshape(out, x.shape())
  inplace: true
  grad:
    x: reshape(out_grad, x.shape())

# `axis` holds positions in the result, in any order.
- op: unsqueeze
  args: (Tensor x, int[] axis)
  view: squeeze(out, axis)
  inplace: true
  grad:
    x: squeeze(out_grad, axis)

# Python's `start:end:step` along each of `axes`.
- op: strided_slice
  args: (Tensor x, int[] axes, Dim[] starts, Dim[] ends, int[] strides)
  view: slice_scatter(x, out, axes, starts, ends, strides)
  grad:
    x: slice_gradient(out_grad, x.shape(), axes, starts, ends, strides)

- op: select
  args: (Tensor x, int axis, Dim index)
  view: select_scatter(x, out, axis, index)
  grad:
    x: select_gradient(out_grad, x.shape(), axis, index)

- op: diagonal
  args: (Tensor x, int offset = 0, int axis1 = 0, int axis2 = 1)
  view: diagonal_scatter(x, out, offset, axis1, axis2)
  grad:
    x: diagonal_scatter(zeros(x.meta()), out_grad, offset, axis1, axis2)

- op: flatten
  args: (Tensor x, int start_axis = 0, int stop_axis = -1)
  composite: true

# `x` with the part that a view reaches replaced by `value`, which is broadcast and cast.

- op: slice_scatter
  args: (Tensor x, Tensor value, int[] axes, Dim[] starts, Dim[] ends, int[] strides)
  strided: true
  inplace: {x: out}
  grad:
    x: slice_scatter(out_grad, Tensor::number(0), axes, starts, ends, strides)
    value: strided_slice(out_grad, axes, starts, ends, strides)

- op: select_scatter
  args: (Tensor x, Tensor value, int axis, Dim index)
  strided: true
  inplace: {x: out}
  grad:
    x: select_scatter(out_grad, Tensor::number(0), axis, index)
    value: select(out_grad, axis, index)

- op: diagonal_scatter
  args: (Tensor x, Tensor value, int offset = 0, int axis1 = 0, int axis2 = 1)
  strided: true
  inplace: {x: out}
  grad:
    x: diagonal_scatter(out_grad, Tensor::number(0), offset, axis1, axis2)
    value: diagonal(out_grad, offset, axis1, axis2)

# Copies.

- op: concat
  args: (Tensor[] x, int axis = 0)
  strided: true
  grad:
    x: split(out_grad, sizes_along(meta_of(x), axis), axis)

- op: stack
  args: (Tensor[] x, int axis = 0)
  composite: true

- op: split
  args: (Tensor x, Dim[] sections, int axis = 0)
  output: Tensor[]
  strided: true
  grad:
    x: split_gradient(out_grad, x.meta(), sections, axis)

- op: flip
  args: (Tensor x, int[] axis)
  strided: true
  grad:
    x: flip(out_grad, axis)

- op: roll
  args: (Tensor x, Dim[] shifts, int[] axis)
  strided: true
  grad:
    x: roll(out_grad, negated(shifts), axis)

# `paddings` has a pair, before and after, for each axis from the first. A negative one crops.
- op: pad
  args: (Tensor x, Dim[] paddings, Tensor value)
  strided: true
  grad:
    x: with_shape(pad(out_grad, negated(paddings), Tensor::number(0)), x.shape())
  non_differentiable: [value]

- op: tril
  args: (Tensor x, Dim diagonal)
  infer: infer_triangle
  inplace: {x: out}
  grad:
    x: tril(out_grad, diagonal)

- op: triu
  args: (Tensor x, Dim diagonal)
  infer: infer_triangle
  inplace: {x: out}
  grad:
    x: triu(out_grad, diagonal)

- op: tile
  args: (Tensor x, Dim[] repeat_times)
  composite: true

# The tensors with one shape, but for the axes in `keep`. One that has the shape already is returned as it is.
- op: broadcast_tensors
  args: (Tensor[] x, int[] keep = [])
  output: Tensor[]
  composite: true

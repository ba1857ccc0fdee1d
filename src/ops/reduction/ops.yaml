# An empty list of axes means all of them.

# bool and int32 are summed as int64, as in Paddle.
- op: sum
  args: (Tensor x, int[] axis = [], bool keepdim = false)
  widen: true
  grad:
    x: expand(with_reduced_axes(out_grad, x.shape(), axis), x.shape())

# Undoes broadcasting: sums over the axes that `shape` lacks, or in which it has size 1.
- op: sum_to
  args: (Tensor x, Dim[] shape)
  widen: true
  grad:
    x: expand(out_grad, x.shape())

# The mean of integers is rounded toward zero, as in Paddle.
- op: mean
  args: (Tensor x, int[] axis = [], bool keepdim = false)
  infer: infer_reduction
  widen: true
  grad:
    x: mean_gradient(out_grad, x.shape(), axis)

- op: prod
  args: (Tensor x, int[] axis = [], bool keepdim = false)
  infer: infer_reduction
  grad:
    x: prod_gradient(out_grad, x, axis)

- op: max
  args: (Tensor x, int[] axis = [], bool keepdim = false)
  dtypes: [bool, integer, floating]
  infer: infer_extreme
  widen: true
  grad:
    x: extreme_gradient(out_grad, x, out, axis)

- op: min
  args: (Tensor x, int[] axis = [], bool keepdim = false)
  dtypes: [bool, integer, floating]
  infer: infer_extreme
  widen: true
  grad:
    x: extreme_gradient(out_grad, x, out, axis)

- op: all
  args: (Tensor x, int[] axis = [], bool keepdim = false)
  infer: infer_truth

- op: any
  args: (Tensor x, int[] axis = [], bool keepdim = false)
  infer: infer_truth

# The first extreme wins, and a NaN counts as the most extreme.
- op: argmax
  args: (Tensor x, int axis, bool keepdim = false)
  dtypes: [bool, integer, floating]
  infer: infer_extreme_position
  widen: true

- op: argmin
  args: (Tensor x, int axis, bool keepdim = false)
  dtypes: [bool, integer, floating]
  infer: infer_extreme_position
  widen: true

- op: cumsum
  args: (Tensor x, int axis, bool reverse = false)
  widen: true
  grad:
    x: cumsum(out_grad, axis, !reverse)

# Pooling over the last one to three axes, or over those before the last with `channels_last`.
#
# `size` and `stride` have an entry for each of those axes, and `padding` two: before and after. `mode` is one of
#   floor, ceil  which way the number of windows is rounded;
#   same         ceil(input / stride) windows, centred by as much padding as they need; `padding` is not read;
#   adaptive     `size` is that of the output, whose windows share the input evenly; `stride` and `padding` are not read.

# NaN is the highest value. A window with no pixel in it, which padding or `ceil` can make, gives the lowest finite one;
# a half is computed in float32, whose lowest rounds to minus infinity.
- op: max_pool
  args: (Tensor x, Dim[] size, Dim[] stride, Dim[] padding, str mode, bool channels_last)
  dtypes: [floating]
  widen: true
  grad:
    x: max_pool_grad(x, out_grad, size, stride, padding, mode, channels_last)

# Where in its plane each window has its first maximum, counted in row-major order; -1 for an empty window.
- op: max_pool_mask
  args: (Tensor x, Dim[] size, Dim[] stride, Dim[] padding, str mode, bool channels_last)
  dtypes: [floating]
  widen: true
  non_differentiable: [x]

# Adds each element of `y_grad` at the place of its window's first maximum.
- op: max_pool_grad
  args: (Tensor x, Tensor y_grad, Dim[] size, Dim[] stride, Dim[] padding, str mode, bool channels_last)
  dtypes: [floating]
  widen: true
  non_differentiable: [x]
  grad:
    y_grad: max_pool_select(x, out_grad, size, stride, padding, mode, channels_last)

# The element of `values` at the place of each window's first maximum.
- op: max_pool_select
  args: (Tensor x, Tensor values, Dim[] size, Dim[] stride, Dim[] padding, str mode, bool channels_last)
  dtypes: [floating]
  widen: true
  non_differentiable: [x]
  grad:
    values: max_pool_grad(x, out_grad, size, stride, padding, mode, channels_last)

# `exclusive` leaves the padding out of the count. What `ceil` adds beyond the padding never counts.
# A window with no pixel in it gives zero.
- op: avg_pool
  args: (Tensor x, Dim[] size, Dim[] stride, Dim[] padding, str mode, bool channels_last, bool exclusive)
  dtypes: [floating]
  widen: true
  grad:
    x: avg_pool_grad(out_grad, x.shape(), size, stride, padding, mode, channels_last, exclusive)

- op: avg_pool_grad
  args: (Tensor y_grad, Dim[] shape, Dim[] size, Dim[] stride, Dim[] padding, str mode, bool channels_last, bool exclusive)
  dtypes: [floating]
  widen: true
  grad:
    y_grad: avg_pool(out_grad, size, stride, padding, mode, channels_last, exclusive)

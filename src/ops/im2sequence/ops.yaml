# Every window of an NCHW image as a row, in (n, oh, ow) order, with (c, kh, kw) columns. `paddings` are up, left, down
# and right. If there are several images, `y` crops each to its own height and width, divided by `out_stride` and rounded
# up. `offsets` has the first row of each image, and then the number of rows.
- op: im2sequence
  args: (Tensor x, Tensor? y, int[] kernels, int[] strides, int[] paddings, int[] out_stride)
  output: (out, offsets)
  dtypes: [floating]
  data_dependent: true
  non_differentiable: [y, offsets]
  grad:
    x: im2sequence_grad(out_grad, y, x.shape(), kernels, strides, paddings, out_stride)

# Adds each row to the window that it came from.
- op: im2sequence_grad
  args: (Tensor rows, Tensor? y, Dim[] shape, int[] kernels, int[] strides, int[] paddings, int[] out_stride)
  dtypes: [floating]
  widen: true
  non_differentiable: [y]
  grad:
    rows: im2sequence(out_grad, y, kernels, strides, paddings, out_stride)[0]

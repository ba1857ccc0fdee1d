# Reading images between their pixels. Each operator is linear in the image, and has its adjoint beside it.

# Resizes the last one to three axes, or those before the last with `channels_last`. `mode` is nearest, linear, cubic,
# linear_antialias or cubic_antialias. `alignment` says where result i lies in an input that is `ratio` times as long:
#   centers  (i + 1/2) * ratio - 1/2;
#   starts   i * ratio;
#   corners  i * (input - 1) / (output - 1).
# `scale` is empty, or has a number for each axis whose reciprocal is then the ratio. Nearest rounds down from starts,
# and otherwise to the closest. As in Paddle, an unchanged size is a copy whatever the scale, and over two axes a single
# result has the ratio 0. Only nearest takes other dtypes than floating ones.
- op: interpolate
  args: (Tensor x, Dim[] size, Tensor[] scale, str mode, str alignment, bool channels_last)
  dtypes: [bool, integer, floating]
  widen: true
  non_differentiable: [scale]
  grad:
    x: interpolate_grad(out_grad, x.shape(), scale, mode, alignment, channels_last)

- op: interpolate_grad
  args: (Tensor y_grad, Dim[] shape, Tensor[] scale, str mode, str alignment, bool channels_last)
  dtypes: [floating]
  widen: true
  non_differentiable: [scale]
  grad:
    y_grad: interpolate(out_grad, spatial_sizes(y_grad.shape(), channels_last), scale, mode, alignment, channels_last)

# x is [batch, spatial..., channels], and is zero outside. `points` is [batch, count, axes], in pixels, with the last
# axis first as in (x, y). The result is [batch, count, channels]: the nearest pixel, or the multilinear blend of those
# around, differentiated along each coordinate that `slopes` names.
- op: sample_points
  args: (Tensor x, Tensor points, bool nearest = false, int[] slopes = [])
  dtypes: [floating]
  widen: true
  grad:
    x: sample_points_grad(out_grad, points, x.shape(), nearest, slopes)
    points: points_gradient(x, points, out_grad, nearest, slopes)

- op: sample_points_grad
  args: (Tensor y_grad, Tensor points, Dim[] shape, bool nearest, int[] slopes)
  dtypes: [floating]
  widen: true
  grad:
    y_grad: sample_points(out_grad, points, nearest, slopes)
    points: points_gradient(out_grad, points, y_grad, nearest, slopes)

# x is [batch, height, width, channels]. `boxes` is [count, 4], as (x1, y1, x2, y2), and `boxes_num` says how many belong
# to each image. Each box is scaled and cut into `size` bins; the result is [count, rows, columns, channels]. `mode` is
#   aligned, unaligned  the mean of bilinear samples, `samples` along each side of a bin, or about one a pixel if that is
#                       not positive; only `aligned` takes a pixel's centre to lie at one half;
#   sensitive           the mean of whole pixels, where each bin in turn has its own share of the channels.
- op: roi_average
  args: (Tensor x, Tensor boxes, Tensor boxes_num, int[] size, float scale, str mode, int samples)
  dtypes: [floating]
  widen: true
  non_differentiable: [boxes, boxes_num]
  grad:
    x: roi_average_grad(out_grad, boxes, boxes_num, x.shape(), size, scale, mode, samples)

- op: roi_average_grad
  args: (Tensor y_grad, Tensor boxes, Tensor boxes_num, Dim[] shape, int[] size, float scale, str mode, int samples)
  dtypes: [floating]
  widen: true
  non_differentiable: [boxes, boxes_num]
  grad:
    y_grad: roi_average(out_grad, boxes, boxes_num, size, scale, mode, samples)

# For each bin of whole pixels, where among all elements of x its first maximum is; -1 for an empty bin.
- op: roi_argmax
  args: (Tensor x, Tensor boxes, Tensor boxes_num, int[] size, float scale)
  dtypes: [floating]
  widen: true
  non_differentiable: [x, boxes, boxes_num]

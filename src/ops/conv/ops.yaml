# The three partial derivatives of one trilinear form, sum(conv(x, weight) * y). Each is thus differentiable in terms
# of the other two.
#
# x is [batch, channels, spatial...], or [batch, spatial..., channels] with `channels_last`; y likewise.
# weight is always [y's channels, x's channels / groups, spatial...]. `stride`, `dilation` and the sizes have an item for
# each spatial axis, and `padding` has two: before and after. There are kernels for one and two spatial axes.

- op: conv
  args: (Tensor x, Tensor weight, Tensor? bias, int[] stride, Dim[] padding, int[] dilation, int groups, bool channels_last)
  dtypes: [floating]
  grad:
    x: conv_input_grad(out_grad, weight, spatial_sizes(x.shape(), channels_last), stride, padding, dilation, groups, channels_last)
    weight: conv_weight_grad(x, out_grad, spatial_sizes(weight.shape(), false), stride, padding, dilation, groups, channels_last)
    bias: sum_per_channel(out_grad, channels_last)

# Also the transposed convolution.
- op: conv_input_grad
  args: (Tensor y, Tensor weight, Dim[] input_size, int[] stride, Dim[] padding, int[] dilation, int groups, bool channels_last)
  dtypes: [floating]
  grad:
    y: conv(out_grad, weight, Tensor(), stride, padding, dilation, groups, channels_last)
    weight: conv_weight_grad(out_grad, y, spatial_sizes(weight.shape(), false), stride, padding, dilation, groups, channels_last)

- op: conv_weight_grad
  args: (Tensor x, Tensor y, Dim[] kernel_size, int[] stride, Dim[] padding, int[] dilation, int groups, bool channels_last)
  dtypes: [floating]
  grad:
    x: conv_input_grad(y, out_grad, spatial_sizes(x.shape(), channels_last), stride, padding, dilation, groups, channels_last)
    y: conv(x, out_grad, Tensor(), stride, padding, dilation, groups, channels_last)

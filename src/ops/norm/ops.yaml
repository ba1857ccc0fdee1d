# `axis` is that of the channels. The other tensors have an entry for each channel.
- op: batch_norm
  args: (Tensor x, Tensor mean, Tensor variance, Tensor? weight, Tensor? bias, float epsilon, int axis)
  dtypes: [floating]
  widen: true
  non_differentiable: [mean, variance]
  grad:
    x, weight, bias: batch_norm_gradients(x, out_grad, mean, variance, weight, epsilon, axis, false)

# Normalises by the batch's own mean and biased variance, and moves the running ones towards them by 1 - momentum.
# A batch with one value for each channel has no variance; as in Paddle, x and the running statistics then pass unchanged.
- op: batch_norm_training
  args: (Tensor x, Tensor mean, Tensor variance, Tensor? weight, Tensor? bias, float epsilon, int axis, float momentum)
  output: (out, new_mean, new_variance, batch_mean, batch_variance)
  dtypes: [floating]
  widen: true
  non_differentiable: [mean, variance, new_mean, new_variance, batch_mean, batch_variance]
  grad:
    x, weight, bias: batch_norm_gradients(x, out_grad, batch_mean, batch_variance, weight, epsilon, axis, true)

- op: batch_norm_grad
  args: (Tensor x, Tensor y_grad, Tensor mean, Tensor variance, Tensor? weight, float epsilon, int axis, bool training)
  output: (x_grad, weight_grad, bias_grad)
  dtypes: [floating]
  widen: true

# Over the last axes, whose sizes are `normalized_shape`. The weight and the bias have that shape, or are flat.
- op: layer_norm
  args: (Tensor x, Dim[] normalized_shape, Tensor? weight, Tensor? bias, float epsilon)
  dtypes: [floating]
  widen: true
  grad:
    x, weight, bias: layer_norm_gradients(x, out_grad, normalized_shape, weight, meta_of(bias), epsilon)

# The gradients of the weight and of the bias are flat.
- op: layer_norm_grad
  args: (Tensor x, Tensor y_grad, Dim[] normalized_shape, Tensor? weight, float epsilon)
  output: (x_grad, weight_grad, bias_grad)
  dtypes: [floating]
  widen: true

# Over each sample's groups of neighbouring channels. The weight and the bias have an entry for each channel.
- op: group_norm
  args: (Tensor x, Dim groups, Tensor? weight, Tensor? bias, float epsilon, bool channels_last)
  output: (out, group_mean, group_variance)
  dtypes: [floating]
  widen: true
  non_differentiable: [group_mean, group_variance]
  grad:
    x, weight, bias: group_norm_gradients(x, out_grad, group_mean, group_variance, weight, epsilon, channels_last)

# The gradients of the weight and of the bias have a row for each sample.
- op: group_norm_grad
  args: (Tensor x, Tensor y_grad, Tensor mean, Tensor variance, Tensor? weight, float epsilon, bool channels_last)
  output: (x_grad, weight_grad, bias_grad)
  dtypes: [floating]
  widen: true

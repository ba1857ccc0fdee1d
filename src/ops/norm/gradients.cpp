#include "ops/norm/gradients.h"

#include "ops/operands.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/norm.h"
#include "sampan/ops/reduction.h"

namespace sampan::ops {
namespace {

Tensor widened(const Tensor& x) { return is_half(x.dtype()) ? cast(x, DType::float32) : x; }

// x brought to zero mean and unit variance over some axes, in differentiable operators.
struct Standardized {
  Standardized(const Tensor& x, const IntList& axes, double epsilon) : axes(axes) {
    const Tensor centered = x - mean(x, axes, true);
    scale = rsqrt(mean(centered * centered, axes, true) + epsilon);
    value = centered * scale;
  }

  // The gradient of x, from that of `value`.
  Tensor gradient(const Tensor& grad) const {
    return (grad - mean(grad, axes, true) - value * mean(grad * value, axes, true)) * scale;
  }

  IntList axes;
  Tensor scale;
  Tensor value;
};

Tensor shaped_like(const Tensor& gradient, const Tensor& operand) {
  if (!operand.defined()) return {};
  return gradient.shape() == operand.shape() ? gradient : reshape(gradient, operand.shape());
}

}  // namespace

TensorList batch_norm_gradients(const Tensor& x, const Tensor& y_grad, const Tensor& channel_mean,
                                const Tensor& channel_variance, const Tensor& weight, double epsilon, int64_t axis,
                                bool training) {
  if (!grad_enabled())
    return batch_norm_grad(x, y_grad, channel_mean, channel_variance, weight, epsilon, axis, training);
  axis = normalize_axis(axis, x.rank());
  IntList others;
  Shape per_channel(x.rank(), 1);
  per_channel[axis] = x.dim(axis);
  Dim samples = 1;
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (i == axis) continue;
    others.push_back(i);
    samples = samples * x.dim(i);
  }
  const auto spread = [&](const Tensor& values) { return reshape(widened(values), per_channel); };
  const Tensor grad = widened(y_grad);
  const Tensor weighted = weight.defined() ? grad * spread(weight) : grad;
  if (!training) {
    const Tensor scale = rsqrt(spread(channel_variance) + epsilon);
    const Tensor normalized = (widened(x) - spread(channel_mean)) * scale;
    return {weighted * scale, sum(grad * normalized, others, false), sum(grad, others, false)};
  }
  const Standardized standardized(widened(x), others, epsilon);
  TensorList gradients{standardized.gradient(weighted), sum(grad * standardized.value, others, false),
                       sum(grad, others, false)};
  if (may_equal(samples, 1)) {
    const Tensor passed_through = equal(number(samples), Tensor::number(1));
    gradients[0] = where(passed_through, grad, gradients[0]);
    for (const int i : {1, 2}) gradients[i] = where(passed_through, Tensor::number(0.0), gradients[i]);
  }
  return gradients;
}

TensorList layer_norm_gradients(const Tensor& x, const Tensor& y_grad, const Shape& normalized_shape,
                                const Tensor& weight, const Tensor& bias, double epsilon) {
  if (!grad_enabled()) {
    const TensorList flat = layer_norm_grad(x, y_grad, normalized_shape, weight, epsilon);
    return {flat[0], shaped_like(flat[1], weight), shaped_like(flat[2], bias)};
  }
  IntList axes;
  for (int64_t i = x.rank() - std::ssize(normalized_shape); i < x.rank(); ++i) axes.push_back(i);
  const Standardized standardized(widened(x), axes, epsilon);
  const Tensor grad = widened(y_grad);
  return {standardized.gradient(weight.defined() ? grad * reshape(widened(weight), normalized_shape) : grad),
          shaped_like(sum_to(grad * standardized.value, normalized_shape), weight),
          shaped_like(sum_to(grad, normalized_shape), bias)};
}

TensorList group_norm_gradients(const Tensor& x, const Tensor& y_grad, const Tensor& group_mean,
                                const Tensor& group_variance, const Tensor& weight, double epsilon,
                                bool channels_last) {
  if (!grad_enabled()) {
    const TensorList each = group_norm_grad(x, y_grad, group_mean, group_variance, weight, epsilon, channels_last);
    return {each[0], sum(each[1], {0}, false), sum(each[2], {0}, false)};
  }
  const Dim channels = x.dim(channels_last ? -1 : 1);
  const Dim groups = group_mean.dim(1);
  const Dim members = channels / maximum(groups, 1);
  const Dim pixels = element_count(spatial_sizes(x.shape(), channels_last));
  const Shape grouped =
      channels_last ? Shape{x.dim(0), pixels, groups, members} : Shape{x.dim(0), groups, members, pixels};
  const Shape per_channel = channels_last ? Shape{groups, members} : Shape{groups, members, 1};
  const Standardized standardized(reshape(widened(x), grouped), {channels_last ? 1 : 2, 3}, epsilon);
  const Tensor grad = reshape(widened(y_grad), grouped);
  const Tensor weighted = weight.defined() ? grad * reshape(widened(weight), per_channel) : grad;
  return {reshape(standardized.gradient(weighted), x.shape()),
          reshape(sum_to(grad * standardized.value, per_channel), {channels}),
          reshape(sum_to(grad, per_channel), {channels})};
}

}  // namespace sampan::ops

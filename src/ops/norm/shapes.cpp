#include "ops/norm/rules.h"
#include "ops/operands.h"

namespace sampan::ops {
namespace {

void check_dtype(const char* name, const Tensor& operand, const Tensor& x) {
  check(working_dtype(operand) == working_dtype(x), "{} is {}, which does not go with an input of {}.", name,
        operand.dtype(), x.dtype());
}

void check_gradient(const Tensor& y_grad, const Tensor& x) {
  check(may_equal(y_grad.shape(), x.shape()), "the gradient has shape {}, but x has {}.", y_grad.shape(), x.shape());
  check_dtype("the gradient", y_grad, x);
}

void check_epsilon(double epsilon) { check(epsilon >= 0, "epsilon must not be negative, but is {}.", epsilon); }

}  // namespace

TensorMeta infer_batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& weight,
                            const Tensor& bias, double epsilon, int64_t axis) {
  check(x.rank() >= 2, "x needs a batch axis and a channel axis, but its shape is {}.", x.shape());
  check_epsilon(epsilon);
  const Dim channels = x.dim(normalize_axis(axis, x.rank()));
  const auto check_per_channel = [&](const char* name, const Tensor& operand) {
    if (!operand.defined()) return;
    check(operand.rank() == 1 && may_equal(operand.dim(0), channels),
          "x has {} channels (axis {} of shape {}), but {} has shape {}. Check data_format.", channels, axis, x.shape(),
          name, operand.shape());
    check_dtype(name, operand, x);
  };
  check_per_channel("the mean", mean);
  check_per_channel("the variance", variance);
  check_per_channel("the weight", weight);
  check_per_channel("the bias", bias);
  return {x.shape(), x.dtype()};
}

MetaList infer_batch_norm_training(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& weight,
                                   const Tensor& bias, double epsilon, int64_t axis, double momentum) {
  const TensorMeta statistic{mean.shape(), working_dtype(x)};
  return {infer_batch_norm(x, mean, variance, weight, bias, epsilon, axis), mean.meta(), variance.meta(), statistic,
          statistic};
}

MetaList infer_batch_norm_grad(const Tensor& x, const Tensor& y_grad, const Tensor& mean, const Tensor& variance,
                               const Tensor& weight, double epsilon, int64_t axis, bool training) {
  check_gradient(y_grad, x);
  const TensorMeta per_channel{mean.shape(), working_dtype(x)};
  return {infer_batch_norm(x, mean, variance, weight, Tensor(), epsilon, axis), per_channel, per_channel};
}

TensorMeta infer_layer_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight, const Tensor& bias,
                            double epsilon) {
  const int64_t axes = std::ssize(normalized_shape);
  check(axes >= 1 && axes <= x.rank() && may_equal(Shape(x.shape().end() - axes, x.shape().end()), normalized_shape),
        "the shape of x must end in normalized_shape {}, but is {}.", normalized_shape, x.shape());
  check_epsilon(epsilon);
  const Dim size = element_count(normalized_shape);
  const auto check_per_element = [&](const char* name, const Tensor& operand) {
    if (!operand.defined()) return;
    check(operand.rank() == 1 ? may_equal(operand.dim(0), size) : may_equal(operand.shape(), normalized_shape),
          "{} must have the {} elements of normalized_shape {}, but has shape {}.", name, size, normalized_shape,
          operand.shape());
    check_dtype(name, operand, x);
  };
  check_per_element("the weight", weight);
  check_per_element("the bias", bias);
  return {x.shape(), x.dtype()};
}

MetaList infer_layer_norm_grad(const Tensor& x, const Tensor& y_grad, const Shape& normalized_shape,
                               const Tensor& weight, double epsilon) {
  check_gradient(y_grad, x);
  const TensorMeta flat{{element_count(normalized_shape)}, working_dtype(x)};
  return {infer_layer_norm(x, normalized_shape, weight, Tensor(), epsilon), flat, flat};
}

MetaList infer_group_norm(const Tensor& x, Dim groups, const Tensor& weight, const Tensor& bias, double epsilon,
                          bool channels_last) {
  const int64_t axis = channels_last ? -1 : 1;
  const TensorMeta out = infer_batch_norm(x, Tensor(), Tensor(), weight, bias, epsilon, axis);
  const Dim channels = x.dim(axis);
  if (groups.known() && !(groups == 0 && channels == 0)) {
    check(groups.value() > 0 && (!channels.known() || channels.value() % groups.value() == 0),
          "the {} channels of shape {} cannot be divided into {} groups.", channels, x.shape(), groups);
  }
  const TensorMeta statistic{{x.dim(0), groups}, working_dtype(x)};
  return {out, statistic, statistic};
}

MetaList infer_group_norm_grad(const Tensor& x, const Tensor& y_grad, const Tensor& mean, const Tensor& variance,
                               const Tensor& weight, double epsilon, bool channels_last) {
  check_gradient(y_grad, x);
  check(mean.rank() == 2, "the mean must be [batch, groups], but is {}.", mean.meta());
  const MetaList forward = infer_group_norm(x, mean.dim(1), weight, Tensor(), epsilon, channels_last);
  check_operand("the mean", mean, forward[1].shape, forward[1].dtype);
  check_operand("the variance", variance, forward[2].shape, forward[2].dtype);
  const TensorMeta per_channel{{x.dim(0), x.dim(channels_last ? -1 : 1)}, working_dtype(x)};
  return {forward[0], per_channel, per_channel};
}

}  // namespace sampan::ops

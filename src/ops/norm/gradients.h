#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

// Each gives the gradients of x, the weight and the bias.

// `training` says that the statistics are those of x, and so depend on it.
TensorList batch_norm_gradients(const Tensor& x, const Tensor& y_grad, const Tensor& channel_mean,
                                const Tensor& channel_variance, const Tensor& weight, double epsilon, int64_t axis,
                                bool training);
// Reads only the shape of the bias.
TensorList layer_norm_gradients(const Tensor& x, const Tensor& y_grad, const Shape& normalized_shape,
                                const Tensor& weight, const Tensor& bias, double epsilon);
TensorList group_norm_gradients(const Tensor& x, const Tensor& y_grad, const Tensor& group_mean,
                                const Tensor& group_variance, const Tensor& weight, double epsilon, bool channels_last);

}  // namespace sampan::ops

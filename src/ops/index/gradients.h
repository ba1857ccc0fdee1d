#pragma once

#include <string>

#include "sampan/core/tensor.h"

namespace sampan::ops {

// index_get and take_along_axis, with zero for each pick that a later one repeats: the gradient of overwriting values.
Tensor index_get_survivors(const Tensor& x, const TensorList& indices, int64_t axis);
Tensor take_survivors(const Tensor& x, const Tensor& indices, int64_t axis);

TensorList reduce_along_axis_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& indices,
                                      const Tensor& values, const Tensor& out, int64_t axis, const std::string& reduce);
Tensor embedding_gradient(const Tensor& out_grad, const Tensor& ids, const Shape& weight_shape, int64_t padding_idx,
                          bool scale_grad_by_freq);
Tensor order_gradient(const Tensor& out_grad, const Tensor& indices, const TensorMeta& x, int64_t axis);

}  // namespace sampan::ops

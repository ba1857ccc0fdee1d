#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

TensorList linear_recurrence_gradient(const Tensor& grad, const Tensor& factor, const Tensor& out, int64_t axis,
                                      bool reverse);
Tensor cumprod_gradient(const Tensor& grad, const Tensor& x, const Tensor& out, int64_t axis);
Tensor logcumsumexp_gradient(const Tensor& grad, const Tensor& x, const Tensor& out, int64_t axis);

}  // namespace sampan::ops

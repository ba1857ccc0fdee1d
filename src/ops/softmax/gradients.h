#pragma once

#include <string>

#include "sampan/core/tensor.h"

namespace sampan::ops {

Tensor softmax_gradient(const Tensor& y, const Tensor& y_grad, int64_t axis);
Tensor log_softmax_gradient(const Tensor& y, const Tensor& y_grad, int64_t axis);
// One of the two gradients may be undefined.
Tensor cross_entropy_gradient(const Tensor& probabilities, const Tensor& loss_grad, const Tensor& probabilities_grad,
                              const Tensor& label, const Tensor& weight, int64_t axis, int64_t ignore_index,
                              const std::string& reduction);
Tensor binary_cross_entropy_gradient(const Tensor& x, const Tensor& label, const Tensor& loss_grad);

}  // namespace sampan::ops

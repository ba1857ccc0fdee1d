#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

// The gradients of the query, the key, the value and, if asked for, the mask.
TensorList attention_gradients(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                               const Tensor& scale, bool causal, const Tensor& out_grad, bool of_mask);

}  // namespace sampan::ops

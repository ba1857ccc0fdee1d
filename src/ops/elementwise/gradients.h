#pragma once

#include <numbers>

#include "sampan/core/tensor.h"

namespace sampan::ops {

// `grad` on one side of the condition and zero on the other, even where it is infinite.
Tensor only_where(const Tensor& condition, const Tensor& grad);
Tensor except_where(const Tensor& condition, const Tensor& grad);

// A divisor for a gradient that is defined as zero at the origin.
Tensor nonzero_or_one(const Tensor& x);

// All of `grad` where x is greater than y, and half where they tie.
Tensor share_if_greater(const Tensor& grad, const Tensor& x, const Tensor& y);

Tensor pow_base_gradient(const Tensor& grad, const Tensor& x, const Tensor& y);
Tensor pow_exponent_gradient(const Tensor& grad, const Tensor& x, const Tensor& y);
Tensor sign_gradient(const Tensor& grad, const Tensor& x);
Tensor angle_gradient(const Tensor& grad, const Tensor& x);

}  // namespace sampan::ops

#pragma once

#include "ops/elementwise/gradients.h"
#include "sampan/ops/elementwise.h"

namespace sampan::ops {

inline Tensor operator>(const Tensor& x, double y) { return greater_than(x, Tensor::number(y)); }

Tensor elu_gradient(const Tensor& grad, const Tensor& x, double alpha, double input_scale, double output_scale);

// A slope is a first derivative, and a curvature a second.
Tensor mish_slope(const Tensor& x);
Tensor silu_curvature(const Tensor& x);
Tensor gelu_curvature(const Tensor& x);
Tensor gelu_tanh_curvature(const Tensor& x);

}  // namespace sampan::ops

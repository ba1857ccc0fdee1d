#pragma once

#include <string>

#include "sampan/core/tensor.h"

namespace sampan::ops {

// `shape` is that of the operator's input.
Tensor fft_r2c_gradient(const Tensor& out_grad, const Shape& shape, const IntList& axes, const std::string& scaling);
Tensor fft_c2r_gradient(const Tensor& out_grad, const Shape& shape, const IntList& axes, const std::string& scaling);

}  // namespace sampan::ops

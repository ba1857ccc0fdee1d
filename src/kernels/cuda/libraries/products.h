#pragma once

#include "kernels/cuda/libraries/operands.h"

namespace sampan::cuda {

// out = factor * x y, then the epilogue. The three have one floating or complex dtype, and at least two axes. x and y
// have any strides, and leading axes that broadcast; `out` is contiguous and not empty.
void multiply(const Tensor& x, const Tensor& y, const Tensor& out, double factor = 1, const Epilogue& epilogue = {});

Tensor transposed(const Tensor& x);

}  // namespace sampan::cuda

#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

// Each may have leading axes that its operand lacks or broadcasts along, which the sweep sums.
Tensor matmul_x_grad(const Tensor& out_grad, int64_t x_rank, const Tensor& y, bool transpose_x, bool transpose_y);
Tensor matmul_y_grad(const Tensor& out_grad, const Tensor& x, int64_t y_rank, bool transpose_x, bool transpose_y);

}  // namespace sampan::ops

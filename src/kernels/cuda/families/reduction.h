#pragma once

#include "kernels/cuda/families/lines.h"

namespace sampan::cuda {

// Sums the lines of a real, contiguous `x` into `out`, over `divisor`.
void sum_lines(const Tensor& x, Extents extents, const Tensor& out, int64_t divisor = 1);
// What that launches first.
DeviceFunction summing_function(DType dtype);

}  // namespace sampan::cuda

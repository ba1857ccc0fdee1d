#pragma once

#include "kernels/cuda/families/lines.h"

namespace sampan::cuda {

// The running sums of each line of a real, contiguous `x`.
void accumulate_lines(const Tensor& x, Extents extents, const Tensor& out);

}  // namespace sampan::cuda

#pragma once

#include "kernels/cpu/matrix/blocks.h"
#include "sampan/core/context.h"
#include "sampan/core/element_types.h"

namespace sampan::cpu {

// As for floats, but only where there are `pair_tiles`, and neither a row bias nor `accumulate`.
// No size may be zero. Sums are float32 and are rounded once.
void multiply_matrices(const Context& context, const Block<BFloat16>& block, Matrix<const BFloat16> left,
                       Matrix<const BFloat16> right);

}  // namespace sampan::cpu

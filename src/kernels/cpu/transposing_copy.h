#pragma once

#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// Copies between tensors of one shape and dtype that are dense along different axes, a tile at a time, so that each
// cache line is fetched once. Returns false, having done nothing, for any other pair.
bool transposing_copy(const Context& context, const Tensor& source, const Tensor& target);

}  // namespace sampan::cpu

#pragma once

#include "kernels/cpu/reduction/axis_set.h"
#include "kernels/cpu/reduction/reducer.h"
#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// Reduces `x` over `axes` into `out`. Both are contiguous and not empty; `out` has the reducer's element type.
// The order of the arithmetic follows from the shape alone, so the result does not depend on the number of threads.
void reduce(const Context& context, const Reducer& reducer, const Tensor& x, AxisSet axes, const Tensor& out);

}  // namespace sampan::cpu

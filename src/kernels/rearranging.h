#pragma once

// Operators that every device runs as copies between aliases.

#include "sampan/core/function_ref.h"
#include "sampan/core/tensor.h"

namespace sampan {

// An alias of `x` that runs backwards along `axes`.
Tensor flipped(const Tensor& x, const IntList& axes);

// Calls copy(source, target) for the parts of `x`, which is not empty, and their places in `out`.
void roll_by_copies(const Tensor& x, const Shape& shifts, const IntList& axes, const Tensor& out,
                    FunctionRef<void(const Tensor&, const Tensor&)> copy);

}  // namespace sampan

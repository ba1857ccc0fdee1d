#pragma once

#include <span>

#include "sampan/core/tensor.h"

namespace sampan::ops {

// The dtype in which the operands are combined. Tensors with axes outrank 0-D tensors, which outrank weak scalars; a
// lower rank matters only if it is of another kind (bool, integer, floating, complex). Two tensors with axes must have
// one dtype, or both be floating, or include a complex one: anything else is a TypeError, as in Paddle.
// Weak scalars alone combine as Python's numbers do.
DType promote_types(std::span<const TensorMeta* const> operands, bool integers_as_float);

}  // namespace sampan::ops

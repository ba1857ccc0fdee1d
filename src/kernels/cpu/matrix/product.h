#pragma once

#include "kernels/cpu/matrix/blocks.h"
#include "sampan/core/context.h"

namespace sampan::cpu {

// block.result = left [rows, depth] * right [depth, columns], for float and double. The operands may have any strides,
// and any size may be zero. Each element is summed in an order that depends on sizes, strides and thread count alone.
template <class T>
void multiply_matrices(const Context& context, const Block<T>& block, Matrix<const T> left, Matrix<const T> right);

// How many threads are worth waking for this many multiply-adds.
int threads_for(const Context& context, double multiply_adds);

}  // namespace sampan::cpu

#pragma once

#include "kernels/cpu/matrix/packing.h"
#include "sampan/core/context.h"

namespace sampan::cpu {

// block.result = left [rows, depth] * right [depth, columns], for float and double. The operands may have any strides,
// and any size may be zero. Each element is summed in an order that depends on sizes, strides and thread count alone.
template <class T>
void multiply_matrices(const Context& context, const Block<T>& block, Matrix<const T> left, Matrix<const T> right);

// As `multiply_matrices` on one thread, for operands of bfloat16 pairs (see bfloat16_loops.h) and sizes above zero.
void multiply_pairs(const Block<float>& block, Matrix<const float> left, Matrix<const float> right);

// Cuts a result into a piece for each thread that is worth waking, its columns at multiples of `width`.
void share_product(const Context& context, int64_t rows, int64_t columns, int64_t depth, int64_t width,
                   FunctionRef<void(Range, Range)> compute);

// How many threads are worth waking for this many multiply-adds.
int threads_for(const Context& context, double multiply_adds);

}  // namespace sampan::cpu

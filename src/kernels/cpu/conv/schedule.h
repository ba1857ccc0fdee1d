#pragma once

// What the convolution algorithms share in dividing their work.

#include <cstdint>

#include "kernels/cpu/conv/problem.h"
#include "kernels/cpu/matrix/packing.h"
#include "sampan/core/function_ref.h"

namespace sampan::cpu {

int threads_for(const Context& context, const ConvProblem& problem);

// Into how many parts to cut each of `items`, but no more than `most`, for `threads` to have even shares.
int64_t parts_for_balance(int64_t items, int64_t most, int threads);

// Gives each thread one stretch of [0, count).
void share_out(int threads, int64_t count, FunctionRef<void(Range)> body);

// `multiply_gathered` for a product of any size, a cache block at a time.
template <class T>
void multiply_in_blocks(const ConvProblem& problem, const Block<T>& block, const GatheredOperands<T>& operands);

// What `columns` cost a product, counting the lanes that idle and the slower pace of a narrow tile.
int64_t charged_columns(int64_t columns, TileShape tile);

// Adds `parts` arrays of `size` that lie one after another into the first.
template <class T>
void add_parts(T* sums, int64_t parts, int64_t size) {
  for (int64_t part = 1; part < parts; ++part) {
    for (int64_t i = 0; i < size; ++i) sums[i] += sums[part * size + i];
  }
}

}  // namespace sampan::cpu

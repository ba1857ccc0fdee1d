#pragma once

// One row times a few columns of a small matrix, with all the sums in registers. Each element is summed in the order of
// the tiles in matrix/blocks.h, which would spend most of such a product on rows that are not there.

#include <cstdint>

#include "kernels/cpu/isa.h"

namespace sampan::cpu {

struct RowProduct {
  static constexpr int kMostVectors = 4;

  int64_t depth;
  int64_t columns;  // at least 1. Only the last vector may be partly filled.
  // Row k of vector j starts at right[starts[j] + k * strides[j]].
  int64_t starts[kMostVectors];
  int64_t strides[kMostVectors];
};

// `bias` may be null.
using MultiplyRow = void (*)(const RowProduct& shape, const float* left, const float* right, const float* bias,
                             float* result);

SAMPAN_PER_ISA(MultiplyRow row_multiplier(int64_t columns);)

}  // namespace sampan::cpu

#pragma once

// The register tile of the matrix product.

#include "kernels/cpu/matrix/blocks.h"
#include "kernels/cpu/simd/vec.h"

namespace sampan::cpu::SAMPAN_ISA {

// 12 sums in 16 registers, or 24 in 32: enough to hide the latency of two to four multiply-add units, and leaves room
// for a row of the right operand and an element of the left.
inline constexpr int kTileVectors = kRegisters / 8;
template <class T>
inline constexpr int kPanelWidth = kTileVectors * kLanes<T>;
template <class T>
inline constexpr int kLine = 64 / sizeof(T);

template <class T>
struct MultiplyAdd {
  static Vec<T> step(const T* left, Vec<T> right, Vec<T> sum) { return sum + splat(*left) * right; }
};

// The two ways to address operands. Each gives where a row of the left starts, and the offsets of step k.
template <class T, class Arithmetic = MultiplyAdd<T>>
struct StridedAccess : Arithmetic {
  Matrix<const T> left;
  Panels<T> right;

  const T* left_row(int64_t row) const { return left.data + row * left.row_stride; }
  const T* panel(int64_t index) const { return right.data + index * right.panel_stride; }
  int64_t left_offset(int64_t k) const { return k * left.column_stride; }
  int64_t right_offset(int64_t k) const { return k * right.row_stride; }
};

template <class T, class Arithmetic = MultiplyAdd<T>>
struct GatheredAccess : Arithmetic {
  GatheredOperands<T> operands;

  const T* left_row(int64_t row) const { return operands.left + operands.left_rows[row]; }
  const T* panel(int64_t index) const { return operands.right + index * operands.panel_stride; }
  int64_t left_offset(int64_t k) const { return operands.left_depth[k]; }
  int64_t right_offset(int64_t k) const { return operands.right_depth[k]; }
};

// Finishes a tile that hangs over the edge of the block. `sums` has kTileVectors to a row.
template <class T>
[[gnu::noinline]] void store_edge(const Block<T>& block, int64_t row, int64_t column, const Vec<T>* sums) {
  const Epilogue<T> epilogue = block.epilogue;
  const int64_t rows = smaller(kTileRows, block.rows - row);
  const int64_t stride = block.result_stride;
  const int64_t end = smaller(column + kPanelWidth<T>, block.columns);
  for (; column < end; column += kLanes<T>, ++sums) {
    const int64_t count = smaller(kLanes<T>, end - column);
    const Vec<T> bias = epilogue.column_bias ? load_partial(epilogue.column_bias + column, count) : Vec<T>{};
    T* target = block.result + row * stride + column;
    for (int64_t i = 0; i < rows; ++i, target += stride) {
      Vec<T> sum = sums[i * kTileVectors] + bias;
      if (epilogue.row_bias) sum += epilogue.row_bias[row + i];
      if (count == kLanes<T>) {
        store(target, epilogue.accumulate ? sum + load(target) : sum);
      } else {
        store_partial(target, epilogue.accumulate ? sum + load_partial(target, count) : sum, count);
      }
    }
  }
}

// Loops over the tile must unroll for its sums to stay in registers.
#define SAMPAN_FOR_TILE \
  _Pragma("GCC unroll 6") for (int i = 0; i < Rows; ++i) _Pragma("GCC unroll 4") for (int j = 0; j < Vectors; ++j)

template <class T, int Rows, int Vectors, class Access>
[[gnu::noinline]] void multiply_tile(const Block<T>& block, const Access& access, int64_t row, int64_t panel) {
  const int64_t column = panel * kPanelWidth<T>;
  const int64_t stride = block.result_stride;
  T* const target = block.result + row * stride + column;
  const T* const right = access.panel(panel);
  const T* left[Rows];
#pragma GCC unroll 6
  for (int i = 0; i < Rows; ++i) {
    // Only the last row can be past the edge; it repeats the one before.
    const int64_t index = i + 1 < Rows ? row + i : smaller(row + i, block.rows - 1);
    left[i] = access.left_row(index);
#pragma GCC unroll 4
    for (int end = Vectors * kLanes<T>; end > 0; end -= kLine<T>) {
      __builtin_prefetch(target + (index - row) * stride + end - 1, 1);
    }
  }

  Vec<T> sums[Rows][Vectors];
  SAMPAN_FOR_TILE sums[i][j] = Vec<T>{};
  const int64_t depth = block.depth;
  int64_t k = 0;
  do {
    const int64_t offset = access.left_offset(k);
    const T* const values = right + access.right_offset(k);
    SAMPAN_FOR_TILE sums[i][j] = Access::step(left[i] + offset, load(values + j * kLanes<T>), sums[i][j]);
  } while (++k < depth);

  if (row + Rows > block.rows || column + Vectors * kLanes<T> > block.columns) {
    Vec<T> spilled[Rows * kTileVectors];
    SAMPAN_FOR_TILE spilled[i * kTileVectors + j] = sums[i][j];
    return store_edge(block, row, column, spilled);
  }
  const Epilogue<T> epilogue = block.epilogue;
  if (epilogue.row_bias) SAMPAN_FOR_TILE sums[i][j] += epilogue.row_bias[row + i];
  if (epilogue.column_bias) SAMPAN_FOR_TILE sums[i][j] += load(epilogue.column_bias + column + j * kLanes<T>);
  if (epilogue.accumulate) SAMPAN_FOR_TILE sums[i][j] += load(target + i * stride + j * kLanes<T>);
  SAMPAN_FOR_TILE store(target + i * stride + j * kLanes<T>, sums[i][j]);
}

#undef SAMPAN_FOR_TILE

// Picks the smallest tile that covers what is left of the block.
template <class T, int Vectors = kTileVectors, class Access>
inline void multiply_at(const Block<T>& block, const Access& access, int64_t row, int64_t panel) {
  if constexpr (Vectors > 1) {
    if (block.columns - panel * kPanelWidth<T> <= (Vectors - 1) * kLanes<T>) {
      return multiply_at<T, Vectors - 1>(block, access, row, panel);
    }
  }
  static_assert(kTileRows == 6);
  if (block.rows - row > 4) return multiply_tile<T, 6, Vectors>(block, access, row, panel);
  if (block.rows - row > 2) return multiply_tile<T, 4, Vectors>(block, access, row, panel);
  multiply_tile<T, 2, Vectors>(block, access, row, panel);
}

template <class T, class Access>
inline void multiply_by_strips(const Block<T>& block, const Access& access) {
  for (int64_t row = 0; row < block.rows; row += kTileRows) {
    for (int64_t panel = 0; panel * kPanelWidth<T> < block.columns; ++panel) multiply_at(block, access, row, panel);
  }
}

template <class T, class Access>
inline void multiply_by_panels(const Block<T>& block, const Access& access) {
  for (int64_t panel = 0; panel * kPanelWidth<T> < block.columns; ++panel) {
    for (int64_t row = 0; row < block.rows; row += kTileRows) multiply_at(block, access, row, panel);
  }
}

}  // namespace sampan::cpu::SAMPAN_ISA

#pragma once

#include <cstdint>

#include "kernels/cpu/matrix/blocks.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/workspace.h"

namespace sampan::cpu {

template <class T>
Matrix<T> submatrix(Matrix<T> matrix, int64_t row, int64_t column) {
  return {matrix.data + row * matrix.row_stride + column * matrix.column_stride, matrix.row_stride,
          matrix.column_stride};
}

template <class T>
Matrix<T> transposed(Matrix<T> matrix) {
  return {matrix.data, matrix.column_stride, matrix.row_stride};
}

// The epilogue of the part of a result that starts at (row, column).
template <class T>
Epilogue<T> shifted(Epilogue<T> epilogue, int64_t row, int64_t column) {
  if (epilogue.row_bias != nullptr) epilogue.row_bias += row;
  if (epilogue.column_bias != nullptr) epilogue.column_bias += column;
  return epilogue;
}

// The epilogue of every block along the depth but the first.
template <class T>
inline constexpr Epilogue<T> kAccumulate{nullptr, nullptr, true};

// A table of offsets: 0, step, 2 * step and so on.
class Multiples : public Workspace<int64_t> {
 public:
  Multiples(int64_t count, int64_t step) : Workspace(count) {
    for (int64_t i = 0; i < count; ++i) data()[i] = i * step;
  }
};

// Copies a matrix into contiguous rows that are `stride` apart.
template <class T>
void pack_rows(Matrix<const T> source, int64_t rows, int64_t columns, T* target, int64_t stride);

// Copies a matrix into consecutive panels, each [rows, panel_width], and zeroes the unused end of the last.
template <class T>
Panels<T> pack_panels(Matrix<const T> source, int64_t rows, int64_t columns, T* target);

}  // namespace sampan::cpu

#pragma once

#include <cstdint>

#include "kernels/cpu/matrix/blocks.h"

namespace sampan::cpu {

constexpr int64_t divide_up(int64_t value, int64_t by) { return (value + by - 1) / by; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return divide_up(value, multiple) * multiple; }

// The size of the fewest equal blocks of about `limit` or less that cover `size`, as a multiple of `unit`.
constexpr int64_t even_block(int64_t size, int64_t limit, int64_t unit = 1) {
  return size <= limit ? round_up(size, unit) : round_up(divide_up(size, divide_up(size, limit)), unit);
}

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

// Piece `index` of [0, size) cut into `parts` at multiples of `unit`.
constexpr Range part_of(int64_t size, int64_t parts, int64_t index, int64_t unit = 1) {
  if (parts == 1) return {0, size};
  const int64_t units = divide_up(size, unit);
  const int64_t end = units * (index + 1) / parts * unit;
  return {units * index / parts * unit, end < size ? end : size};
}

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

// Copies a matrix into contiguous rows that are `stride` apart.
template <class T>
void pack_rows(Matrix<const T> source, int64_t rows, int64_t columns, T* target, int64_t stride);

// Copies a matrix into consecutive panels, each [rows, panel_width], and zeroes the unused end of the last.
template <class T>
Panels<T> pack_panels(Matrix<const T> source, int64_t rows, int64_t columns, T* target);

}  // namespace sampan::cpu

#pragma once

// The single-threaded pieces that matrix products and convolutions are assembled from, for float and double.
// Strides and offsets count elements.

#include <cstdint>

#include "kernels/cpu/isa.h"

namespace sampan::cpu {

// Element (i, j) is data[i * row_stride + j * column_stride].
template <class T>
struct Matrix {
  T* data;
  int64_t row_stride;
  int64_t column_stride;
};

// What is added to a product as it leaves the registers. Either bias may be null.
template <class T>
struct Epilogue {
  const T* row_bias;     // a value for each row
  const T* column_bias;  // a value for each column
  bool accumulate;       // what the result held before
};

// The part of a product that is the same however its operands are addressed. Rows of the result are contiguous.
template <class T>
struct Block {
  int64_t rows;
  int64_t columns;
  int64_t depth;  // at least 1
  T* result;
  int64_t result_stride;
  Epilogue<T> epilogue;
};

// A product is computed a tile at a time: kTileRows rows by `panel_width` columns.
inline constexpr int kTileRows = 6;

struct TileShape {
  int64_t lanes;        // of a vector
  int64_t panel_width;  // a multiple of `lanes`
};

// A right operand cut into panels of `panel_width` columns. It is read in whole vectors, so every row must be readable
// up to a multiple of `lanes`; what lies there does not reach the result.
template <class T>
struct Panels {
  const T* data;
  int64_t row_stride;
  int64_t panel_stride;
};

// Operands addressed through tables, which is how a convolution is a product without being unfolded into one.
// Left (i, k) is left[left_rows[i] + left_depth[k]]; row k of panel p starts at right[right_depth[k] + p *
// panel_stride], and is read as a row of `Panels` is.
template <class T>
struct GatheredOperands {
  const T* left;
  const int64_t* left_rows;
  const int64_t* left_depth;
  const T* right;
  const int64_t* right_depth;
  int64_t panel_stride;
};

// One of the three axes of a copy.
struct CopyAxis {
  int64_t size;
  int64_t source_stride;
  int64_t target_stride;
};

SAMPAN_PER_ISA(
    template <class T> TileShape tile_shape();

    // Keeps a strip of `left` in the first-level cache while all of `right` passes by.
    template <class T> void multiply_block(const Block<T>& block, Matrix<const T> left, Panels<T> right);

    // Keeps a panel of `right` in the first-level cache while all of `left` passes by.
    template <class T> void multiply_gathered(const Block<T>& block, const GatheredOperands<T>& operands);

    // result[i] is the inner product of `vector` and row i. Both are contiguous.
    template <class T>
    void dot_rows(const T* rows, int64_t row_stride, int64_t count, const T* vector, int64_t depth, T* result);

    // Adds scales[i] times row i, which is contiguous, to `sums`. That has room for `length` in whole vectors.
    template <class T>
    void combine_rows(const T* rows, int64_t row_stride, int64_t count, const T* scales, int64_t length, T* sums);

    // Copies between any two layouts, with the axes in any order. Transposes in registers.
    // What lies between the elements of a line of the target may be rewritten unchanged: no other thread may use it.
    template <class T> void copy_box(const T* source, T* target, CopyAxis first, CopyAxis second, CopyAxis third);)

}  // namespace sampan::cpu

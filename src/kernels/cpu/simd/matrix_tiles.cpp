// The loops of the matrix product: the tile swept over a block, and the products that are too thin for it.

#include "kernels/cpu/simd/matrix_tile.h"
#include "kernels/cpu/simd/vector_loop.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

template <class T, int Rows>
inline void dot_group(const T* rows, int64_t row_stride, const T* vector, int64_t depth, T* result) {
  constexpr int kStep = 2 * kLanes<T>;
  constexpr int64_t kChunk = 128 * kStep;  // summed apart, so that rounding error grows slowly
  Vec<T> totals[Rows] = {};
  int64_t k = 0;
  while (k + kStep <= depth) {
    Vec<T> even[Rows] = {};
    Vec<T> odd[Rows] = {};
    for (const int64_t end = smaller(k + kChunk, depth); k + kStep <= end; k += kStep) {
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) {
        even[i] += load(rows + i * row_stride + k) * load(vector + k);
        odd[i] += load(rows + i * row_stride + k + kLanes<T>) * load(vector + k + kLanes<T>);
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) totals[i] += even[i] + odd[i];
  }
  for (; k < depth; k += kLanes<T>) {
    const int64_t count = smaller(kLanes<T>, depth - k);
    const Vec<T> values = load_partial(vector + k, count);
    for (int i = 0; i < Rows; ++i) totals[i] += load_partial(rows + i * row_stride + k, count) * values;
  }
  for (int i = 0; i < Rows; ++i) result[i] = add_lanes<T>(totals[i]);
}

template <class T, int Rows>
inline void add_scaled_rows(const T* rows, int64_t row_stride, const T* scales, int64_t length, T* sums) {
  Vec<T> factors[Rows];
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i) factors[i] = splat(scales[i]);
  int64_t j = 0;
  for (; j + kLanes<T> <= length; j += kLanes<T>) {
    Vec<T> sum = load(sums + j);
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) sum += factors[i] * load(rows + i * row_stride + j);
    store(sums + j, sum);
  }
  for (int i = 0; i < Rows && j < length; ++i) {
    store(sums + j, load(sums + j) + splat(scales[i]) * load_partial(rows + i * row_stride + j, length - j));
  }
}

}  // namespace

template <class T>
TileShape tile_shape() {
  return {kLanes<T>, kPanelWidth<T>};
}

template <class T>
void multiply_block(const Block<T>& block, Matrix<const T> left, Panels<T> right) {
  multiply_by_strips(block, StridedAccess<T>{{}, left, right});
}

template <class T>
void multiply_gathered(const Block<T>& block, const GatheredOperands<T>& operands) {
  multiply_by_panels(block, GatheredAccess<T>{{}, operands});
}

template <class T>
void dot_rows(const T* rows, int64_t row_stride, int64_t count, const T* vector, int64_t depth, T* result) {
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) dot_group<T, 4>(rows + i * row_stride, row_stride, vector, depth, result + i);
  for (; i < count; ++i) dot_group<T, 1>(rows + i * row_stride, row_stride, vector, depth, result + i);
}

template <class T>
void combine_rows(const T* rows, int64_t row_stride, int64_t count, const T* scales, int64_t length, T* sums) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) add_scaled_rows<T, 8>(rows + i * row_stride, row_stride, scales + i, length, sums);
  for (; i < count; ++i) add_scaled_rows<T, 1>(rows + i * row_stride, row_stride, scales + i, length, sums);
}

template void combine_rows(const float*, int64_t, int64_t, const float*, int64_t, float*);
template void combine_rows(const double*, int64_t, int64_t, const double*, int64_t, double*);
template TileShape tile_shape<float>();
template TileShape tile_shape<double>();
template void multiply_block(const Block<float>&, Matrix<const float>, Panels<float>);
template void multiply_block(const Block<double>&, Matrix<const double>, Panels<double>);
template void multiply_gathered(const Block<float>&, const GatheredOperands<float>&);
template void multiply_gathered(const Block<double>&, const GatheredOperands<double>&);
template void dot_rows(const float*, int64_t, int64_t, const float*, int64_t, float*);
template void dot_rows(const double*, int64_t, int64_t, const double*, int64_t, double*);

}  // namespace sampan::cpu::SAMPAN_ISA

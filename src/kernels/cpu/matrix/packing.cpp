#include "kernels/cpu/matrix/packing.h"

#include <algorithm>

namespace sampan::cpu {

template <class T>
void pack_rows(Matrix<const T> source, int64_t rows, int64_t columns, T* target, int64_t stride) {
  constexpr int64_t kRows = 64;  // the lines being written stay cached until they are full
  for (int64_t row = 0; row < rows; row += kRows) {
    SAMPAN_SELECT(copy_box<T>)(submatrix(source, row, 0).data, target + row * stride, {1, 0, 0},
                               {std::min(kRows, rows - row), source.row_stride, stride},
                               {columns, source.column_stride, 1});
  }
}

template <class T>
Panels<T> pack_panels(Matrix<const T> source, int64_t rows, int64_t columns, T* target) {
  const auto copy = SAMPAN_SELECT(copy_box<T>);
  const int64_t width = SAMPAN_SELECT(tile_shape<T>)().panel_width;
  const int64_t whole = columns / width;
  const int64_t rest = columns - whole * width;
  const CopyAxis panels{whole, width * source.column_stride, rows * width};
  // A few rows at a time where they are contiguous, so that both sides are walked in long runs.
  const int64_t step = source.column_stride == 1 ? 8 : rows;
  for (int64_t row = 0; row < rows; row += step) {
    copy(source.data + row * source.row_stride, target + row * width, panels,
         {std::min(step, rows - row), source.row_stride, width}, {width, source.column_stride, 1});
  }
  if (rest > 0) {
    T* const last = target + whole * rows * width;
    std::fill_n(last, rows * width, T{});
    copy(submatrix(source, 0, whole * width).data, last, {1, 0, 0}, {rows, source.row_stride, width},
         {rest, source.column_stride, 1});
  }
  return {target, width, rows * width};
}

template void pack_rows(Matrix<const float>, int64_t, int64_t, float*, int64_t);
template void pack_rows(Matrix<const double>, int64_t, int64_t, double*, int64_t);
template Panels<float> pack_panels(Matrix<const float>, int64_t, int64_t, float*);
template Panels<double> pack_panels(Matrix<const double>, int64_t, int64_t, double*);

}  // namespace sampan::cpu

// Cuts a product among threads and into blocks that fit the caches, and decides what is worth packing.
// While threads multiply they share nothing but the operands, so none waits for another.

#include "kernels/cpu/matrix/product.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "kernels/cpu/matrix/packing.h"
#include "kernels/cpu/matrix/pair_tiles.h"
#include "kernels/cpu/workspace.h"
#include "sampan/core/small_vector.h"

namespace sampan::cpu {
namespace {

// A strip of the left operand, this deep, shares the first-level cache with the panel that is passing.
constexpr int64_t kDepthBytes = 2048;
// A packed block of the right operand fills half of the smallest second-level cache in common use.
constexpr int64_t kRightBlockBytes = 256 << 10;
// The rows of the left operand that are packed at once. They wait in the third-level cache.
constexpr int64_t kRowBlock = 512;
// Half of a first-level cache.
constexpr int64_t kSmallBytes = 16 << 10;
// How many rows of an unpacked right operand the processor can prefetch side by side.
constexpr int64_t kStreamedDepth = 32;
// A small batch. With no more rows than this, moving the right operand is a large part of a product's time.
constexpr int64_t kFewRows = 128;
// With no more rows or columns than this, a tile would be mostly idle.
constexpr int64_t kThin = 3;

template <class T>
using MultiplyBlock = void (*)(const Block<T>&, Matrix<const T>, Panels<T>);

template <class T>
void finish_element(const Block<T>& block, int64_t row, int64_t column, T sum) {
  const Epilogue<T>& epilogue = block.epilogue;
  T& target = block.result[row * block.result_stride + column];
  if (epilogue.row_bias != nullptr) sum += epilogue.row_bias[row];
  if (epilogue.column_bias != nullptr) sum += epilogue.column_bias[column];
  target = epilogue.accumulate ? target + sum : sum;
}

// Inner products of the `count` contiguous rows of `wide` with the few rows of `thin`.
template <class T>
void multiply_thin(const Block<T>& block, Matrix<const T> wide, Matrix<const T> thin, bool wide_is_left) {
  const int64_t count = wide_is_left ? block.rows : block.columns;
  const int64_t few = wide_is_left ? block.columns : block.rows;
  const Workspace<T> packed(thin.column_stride == 1 ? 0 : few * block.depth);
  if (thin.column_stride != 1) {
    pack_rows(thin, few, block.depth, packed.data(), block.depth);
    thin = {packed.data(), block.depth, 1};
  }
  const auto dot = SAMPAN_SELECT(dot_rows<T>);
  constexpr int64_t kGroup = 8;
  T sums[kGroup];
  for (int64_t first = 0; first < count; first += kGroup) {
    const int64_t size = std::min(kGroup, count - first);
    for (int64_t j = 0; j < few; ++j) {
      dot(submatrix(wide, first, 0).data, wide.row_stride, size, submatrix(thin, j, 0).data, block.depth, sums);
      for (int64_t i = 0; i < size; ++i) {
        finish_element(block, wide_is_left ? first + i : j, wide_is_left ? j : first + i, sums[i]);
      }
    }
  }
}

// One row times a matrix with contiguous rows, which is read once and in order.
template <class T>
void multiply_row(const Block<T>& block, Matrix<const T> left, Matrix<const T> right) {
  constexpr int64_t kColumns = 8192 / sizeof(T);
  constexpr int64_t kDepth = 512;  // summed apart, so that rounding error grows slowly
  alignas(64) T sums[kColumns];
  T scales[kDepth];
  for (int64_t k = 0; k < block.depth; k += kDepth) {
    const int64_t depth = std::min(kDepth, block.depth - k);
    for (int64_t i = 0; i < depth; ++i) scales[i] = *submatrix(left, 0, k + i).data;
    Block<T> part = block;
    if (k > 0) part.epilogue = kAccumulate<T>;
    for (int64_t column = 0; column < block.columns; column += kColumns) {
      const int64_t columns = std::min(kColumns, block.columns - column);
      std::fill_n(sums, round_up(columns, 16), T{});
      SAMPAN_SELECT(combine_rows<T>)(submatrix(right, k, column).data, right.row_stride, depth, scales, columns, sums);
      for (int64_t j = 0; j < columns; ++j) finish_element(part, 0, column + j, sums[j]);
    }
  }
}

// Whether `rows` that lie `stride` apart can have a cache line each in half of a 32 KiB, 8-way first-level cache.
template <class T>
bool stays_cached(int64_t rows, int64_t stride) {
  const int64_t bytes = std::abs(stride) * static_cast<int64_t>(sizeof(T));
  return rows * std::max<int64_t>(std::gcd(bytes, 4096), std::min<int64_t>(bytes, 64)) <= kSmallBytes;
}

template <class T>
void multiply_blocked(const Block<T>& block, Matrix<const T> left, Matrix<const T> right, MultiplyBlock<T> multiply) {
  constexpr int64_t kBytes = sizeof(T);
  const auto [lanes, width] = SAMPAN_SELECT(tile_shape<T>)();

  // The right operand is read where it lies if it stays in the first-level cache, or is read only once or twice.
  const bool small = block.depth * right.row_stride * kBytes <= kSmallBytes;
  const bool streams = right.column_stride == 1 && !small && block.rows <= 2 * kTileRows && block.columns > width;
  // So it is if it stays in the second-level cache, and too few strips pass over it to repay a copy. The processors
  // with the widest panels have the largest such caches.
  const int64_t near_bytes = width * kBytes >= 256 ? 2 * kRightBlockBytes : kRightBlockBytes / 2;
  const bool near = block.rows <= kFewRows && block.depth * right.row_stride * kBytes <= near_bytes;
  const bool packs_right = right.column_stride != 1 || !(small || streams || near);
  const int64_t depth_step = even_block(block.depth, streams ? kStreamedDepth : kDepthBytes / kBytes, 8);
  // The left is packed if a strip of it would lie in many cache lines, and is used often enough to repay that.
  // So it is if its rows are whole pages apart, which puts them all in the same cache sets.
  const bool packs_left = left.column_stride != 1
                              ? block.columns > (stays_cached<T>(depth_step, left.column_stride) ? 512 : 64)
                              : block.columns >= 1024 && left.row_stride * kBytes % 4096 == 0;
  const int64_t column_step = even_block(block.columns, kRightBlockBytes / kBytes / depth_step, width);
  const int64_t row_step = packs_left ? even_block(block.rows, kRowBlock, kTileRows) : block.rows;
  const int64_t left_stride = depth_step + 64 / kBytes;  // keeps the rows of a strip out of each other's cache sets
  const Workspace<T> packed_right(depth_step * (packs_right ? column_step : width));
  const Workspace<T> packed_left(packs_left ? row_step * left_stride : 0);

  for (int64_t row = 0; row < block.rows; row += row_step) {
    const int64_t rows = std::min(row_step, block.rows - row);
    for (int64_t k = 0; k < block.depth; k += depth_step) {
      const int64_t depth = std::min(depth_step, block.depth - k);
      Matrix<const T> strips = submatrix(left, row, k);
      if (packs_left) {
        pack_rows(strips, rows, depth, packed_left.data(), left_stride);
        strips = {packed_left.data(), left_stride, 1};
      }
      for (int64_t column = 0, columns = 0; column < block.columns; column += columns) {
        columns = std::min(column_step, block.columns - column);
        // In place, a last panel that ends inside a vector would be read too far: it is packed on its own.
        if (!packs_right && columns % lanes != 0 && columns > width) columns -= columns % width;
        const Matrix<const T> source = submatrix(right, k, column);
        const Panels<T> panels = packs_right || columns % lanes != 0
                                     ? pack_panels(source, depth, columns, packed_right.data())
                                     : Panels<T>{source.data, source.row_stride, width};
        multiply({rows, columns, depth, block.result + row * block.result_stride + column, block.result_stride,
                  k == 0 ? shifted(block.epilogue, row, column) : kAccumulate<T>},
                 strips, panels);
      }
    }
  }
}

template <class T>
void multiply_serially(const Block<T>& block, Matrix<const T> left, Matrix<const T> right) {
  if (block.depth >= 16) {
    if (block.columns <= kThin && left.column_stride == 1) return multiply_thin(block, left, transposed(right), true);
    if (block.rows <= kThin && right.row_stride == 1) return multiply_thin(block, transposed(right), left, false);
  }
  if (block.depth >= 16 && block.rows == 1 && right.column_stride == 1) return multiply_row(block, left, right);
  if (block.columns == 1 && block.rows > 1 && block.result_stride == 1 && left.row_stride == 1) {
    // A contiguous column is also a row, which fills the lanes.
    const Epilogue<T> epilogue{block.epilogue.column_bias, block.epilogue.row_bias, block.epilogue.accumulate};
    return multiply_serially<T>({1, block.rows, block.depth, block.result, block.rows, epilogue}, transposed(right),
                                transposed(left));
  }
  multiply_blocked(block, left, right, SAMPAN_SELECT(multiply_block<T>));
}

// Into how many bands of rows to cut a result, the rest of `threads` going to columns, so that the largest piece
// costs least. Reading or packing an element of an operand is priced at kMoveCost multiply-adds, and
// a row at more, since threads that share one write next to each other.
int64_t choose_row_parts(int64_t rows, int64_t columns, int64_t width, int64_t threads) {
  constexpr int64_t kMoveCost = 8;
  int64_t best = 1;
  int64_t least = INT64_MAX;
  for (int64_t parts = threads; parts >= 1; --parts) {
    const int64_t height = std::min(rows, round_up(divide_up(rows, parts), 2));
    const int64_t breadth = std::min(columns, round_up(divide_up(columns, threads / parts), width));
    const int64_t cost = height * breadth + kMoveCost * breadth + kMoveCost * 3 / 2 * height;
    if (cost < least) {
      least = cost;
      best = parts;
    }
  }
  return best;
}

// For few rows against a tall right operand, as a batch is against a weight. 1 where bands would not pay.
template <class T>
int count_bands(const Context& context, const Block<T>& block, Matrix<const T> right) {
  if (block.rows > kFewRows || right.column_stride != 1 || block.result_stride != block.columns) return 1;
  const int threads =
      threads_for(context, static_cast<double>(block.rows * block.columns) * static_cast<double>(block.depth));
  return block.depth / threads >= 2 * std::max<int64_t>(block.rows, kStreamedDepth) ? threads : 1;
}

// Each thread takes a band of the right operand's rows, and the partial results are then added. An optimizer and the
// product for a weight's gradient cut a weight in the same way, so in training its lines never change cores.
template <class T>
void multiply_by_bands(const Block<T>& block, Matrix<const T> left, Matrix<const T> right, int bands) {
  constexpr int64_t kWholeVectors = 16;
  const int64_t size = block.rows * block.columns;
  const Workspace<T> partial((bands - 1) * size);
  run_tasks(bands, [&](int task) {
    const Range band = part_of(block.depth, bands, task);
    Block<T> part = block;
    part.depth = band.size();
    if (task > 0) part = {block.rows, block.columns, band.size(), partial.data() + (task - 1) * size, block.columns};
    multiply_serially(part, submatrix(left, 0, band.begin), submatrix(right, band.begin, 0));
  });
  const SmallVector<T, 16> ones(bands - 1, 1);
  run_tasks(bands, [&](int task) {
    const auto [begin, end] = part_of(size, bands, task, kWholeVectors);
    const int64_t whole = (end - begin) / kWholeVectors * kWholeVectors;
    SAMPAN_SELECT(combine_rows<T>)(partial.data() + begin, size, bands - 1, ones.data(), whole, block.result + begin);
    for (int64_t i = begin + whole; i < end; ++i) {
      for (int band = 0; band < bands - 1; ++band) block.result[i] += partial.data()[band * size + i];
    }
  });
}

}  // namespace

int threads_for(const Context& context, double multiply_adds) {
  const double per_thread = active_isa() == Isa::avx512 ? 200'000 : 100'000;  // some two microseconds
  return static_cast<int>(std::clamp(multiply_adds / per_thread, 1.0, static_cast<double>(context.threads)));
}

void share_product(const Context& context, int64_t rows, int64_t columns, int64_t depth, int64_t width,
                   FunctionRef<void(Range, Range)> compute) {
  // A thin product is bound by memory: it costs as much as one a few times as thick.
  const int threads = threads_for(
      context, static_cast<double>(depth) * static_cast<double>(rows + 2) * static_cast<double>(columns + 2));
  if (threads == 1) return compute({0, rows}, {0, columns});
  const int64_t row_parts = choose_row_parts(rows, columns, width, threads);
  const int64_t column_parts = threads / row_parts;
  run_tasks(static_cast<int>(row_parts * column_parts), [&](int task) {
    const Range my_rows = part_of(rows, row_parts, task / column_parts, 2);
    const Range my_columns = part_of(columns, column_parts, task % column_parts, width);
    if (my_rows.size() > 0 && my_columns.size() > 0) compute(my_rows, my_columns);
  });
}

void multiply_pairs(const Block<float>& block, Matrix<const float> left, Matrix<const float> right) {
  multiply_blocked(block, left, right, pair_tiles()->multiply_block);
}

template <class T>
void multiply_matrices(const Context& context, const Block<T>& block, Matrix<const T> left, Matrix<const T> right) {
  if (block.rows == 0 || block.columns == 0) return;
  if (block.depth == 0) {
    for (int64_t i = 0; i < block.rows; ++i) {
      for (int64_t j = 0; j < block.columns; ++j) finish_element(block, i, j, T{});
    }
    return;
  }
  if (const int bands = count_bands(context, block, right); bands > 1) {
    return multiply_by_bands(block, left, right, bands);
  }
  const int64_t width = SAMPAN_SELECT(tile_shape<T>)().panel_width;
  share_product(context, block.rows, block.columns, block.depth, width, [&](Range rows, Range columns) {
    multiply_serially<T>(
        {rows.size(), columns.size(), block.depth, block.result + rows.begin * block.result_stride + columns.begin,
         block.result_stride, shifted(block.epilogue, rows.begin, columns.begin)},
        submatrix(left, rows.begin, 0), submatrix(right, 0, columns.begin));
  });
}

template void multiply_matrices(const Context&, const Block<float>&, Matrix<const float>, Matrix<const float>);
template void multiply_matrices(const Context&, const Block<double>&, Matrix<const double>, Matrix<const double>);

}  // namespace sampan::cpu

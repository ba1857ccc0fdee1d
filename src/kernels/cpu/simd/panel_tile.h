#pragma once

// The register tile for weights that were packed once. Those come from memory, where the plain product's operands were
// just copied, so this tile fetches ahead as it goes. It also finishes its sums before it stores them.

#include "kernels/cpu/simd/activate.h"
#include "kernels/cpu/simd/matrix_tile.h"

namespace sampan::cpu::SAMPAN_ISA {

using Floats = Vec<float>;
inline constexpr int kWidth = kLanes<float>;
inline constexpr int kPanelVectors = kRegisters / 8;

// Where the next `bytes` of `ahead` start, which has some left.
inline uintptr_t take(Lookahead& ahead, int64_t bytes) {
  const uintptr_t start = ahead.run + smaller(ahead.done, larger(ahead.length - bytes, 0));
  ahead.done += bytes;
  if (ahead.done >= ahead.length) {
    ahead.run += ahead.stride;
    ahead.done = 0;
    --ahead.count;
  }
  return start;
}

// Only the last vector of a row can be short. Few products have one, and without masks it takes much code.
#if SAMPAN_VECTOR_BYTES == 64
#define SAMPAN_UNLESS_MASKED inline
#else
#define SAMPAN_UNLESS_MASKED [[gnu::noinline]] inline
#endif
SAMPAN_UNLESS_MASKED void store_short(float* const* targets, const Floats* values, int rows, int64_t count) {
#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) store_partial(targets[i], values[i], count);
}
#undef SAMPAN_UNLESS_MASKED

[[gnu::always_inline]] inline Floats load_lanes(const float* source, int64_t count) {
  return count == kWidth ? load(source) : load_partial(source, count);
}

// Loops over the tile must unroll for its sums to stay in registers.
#define SAMPAN_FOR_ROWS _Pragma("GCC unroll 6") for (int i = 0; i < Rows; ++i)
#define SAMPAN_FOR_VECTORS _Pragma("GCC unroll 4") for (int j = 0; j < Vectors; ++j)

template <class Arithmetic, int Rows, int Vectors>
[[gnu::noinline]] void multiply_tiles(PanelProduct& product, int64_t row, int64_t count) {
  const ProductRows& rows = product.rows;
  const Finish& finish = product.finish;
  for (; count > 0; --count, row += Rows) {
    const int64_t* const starts = rows.result_rows + row;
    const float* left[Rows];
    SAMPAN_FOR_ROWS {
      left[i] = rows.left + rows.left_rows[row + i];
#pragma GCC unroll 4
      for (int column = 0; column < Vectors * kWidth; column += kLine<float>) {
        prefetch_to_write(rows.result + starts[i] + column);
        if (finish.addend != nullptr) __builtin_prefetch(finish.addend + starts[i] + column);
      }
    }
    Lookahead& ahead = product.next_weights.count > 0 ? product.next_weights : product.next_input;
    const int64_t pace = ahead.count > 0 ? product.pace : 0;
    uintptr_t wanted = ahead.count > 0 ? take(ahead, pace * product.depth) : reinterpret_cast<uintptr_t>(starts);

    Floats sums[Rows * Vectors];
    SAMPAN_FOR_ROWS SAMPAN_FOR_VECTORS sums[i * Vectors + j] = Floats{};
    const float* weights = product.panel;
    const int64_t* offset = rows.left_depth;
    const int64_t* const end = offset + product.depth;
    do {
      __builtin_prefetch(reinterpret_cast<const void*>(wanted), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      SAMPAN_FOR_ROWS SAMPAN_FOR_VECTORS {
        sums[i * Vectors + j] = Arithmetic::step(left[i] + *offset, load(weights + j * kWidth), sums[i * Vectors + j]);
      }
      wanted += pace;
      weights += Vectors * kWidth;
    } while (++offset != end);

    const int64_t last = product.columns - (Vectors - 1) * kWidth;
    const auto read = [last](const float* source, int j) __attribute__((always_inline)) {
      return load_lanes(source + j * kWidth, j + 1 < Vectors ? kWidth : last);
    };
    if (product.accumulate)
      SAMPAN_FOR_ROWS SAMPAN_FOR_VECTORS sums[i * Vectors + j] += read(rows.result + starts[i], j);
    if (finish.bias != nullptr) {
      SAMPAN_FOR_VECTORS {
        const Floats bias = read(finish.bias, j);
        SAMPAN_FOR_ROWS sums[i * Vectors + j] += bias;
      }
    }
    if (finish.addend != nullptr) {
      SAMPAN_FOR_ROWS SAMPAN_FOR_VECTORS sums[i * Vectors + j] += read(finish.addend + starts[i], j);
    }
    activate(sums, finish);

    float* ends[Rows];
    SAMPAN_FOR_ROWS {
      float* const target = rows.result + starts[i];
      ends[i] = target + (Vectors - 1) * kWidth;
      SAMPAN_FOR_VECTORS if (j + 1 < Vectors) store(target + j * kWidth, sums[i * Vectors + j]);
    }
    if (last == kWidth) {
      SAMPAN_FOR_ROWS store(ends[i], sums[i * Vectors + Vectors - 1]);
    } else {
      float* targets[Rows];
      Floats values[Rows];
      SAMPAN_FOR_ROWS {
        targets[i] = ends[i];
        values[i] = sums[i * Vectors + Vectors - 1];
      }
      store_short(targets, values, Rows, last);
    }
  }
}

#undef SAMPAN_FOR_ROWS
#undef SAMPAN_FOR_VECTORS

// A tile of few rows waits for its own sums, so what six leave over is spread over tiles of five and four.
template <class Arithmetic, int Vectors = kPanelVectors>
void multiply_rows(PanelProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.columns <= (Vectors - 1) * kWidth) return multiply_rows<Arithmetic, Vectors - 1>(product);
  }
  static_assert(kPanelRows == 6);
  const int64_t rows = product.rows.count;
  const int64_t tiles = (rows + 5) / 6;
  if (rows < 4 * tiles) {  // 1, 2, 3 or 7
    if (rows == 7) multiply_tiles<Arithmetic, 4, Vectors>(product, 3, 1);
    if (rows > 1) multiply_tiles<Arithmetic, 2, Vectors>(product, 0, 1);
    if (rows % 2 == 1) multiply_tiles<Arithmetic, 1, Vectors>(product, rows > 1 ? 2 : 0, 1);
    return;
  }
  const int64_t fives = rows % 2;
  const int64_t fours = (6 * tiles - rows) / 2;
  const int64_t sixes = tiles - fives - fours;
  if (sixes > 0) multiply_tiles<Arithmetic, 6, Vectors>(product, 0, sixes);
  if (fives > 0) multiply_tiles<Arithmetic, 5, Vectors>(product, 6 * sixes, fives);
  if (fours > 0) multiply_tiles<Arithmetic, 4, Vectors>(product, rows - 4 * fours, fours);
}

}  // namespace sampan::cpu::SAMPAN_ISA

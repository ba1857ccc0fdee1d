// The float32 loops of products with packed weights.

#include "kernels/cpu/simd/panel_tile.h"

namespace sampan::cpu::SAMPAN_ISA {

TileShape panel_shape() { return {kWidth, kPanelVectors * kWidth}; }

void multiply_panel(PanelProduct& product) { multiply_rows<MultiplyAdd<float>>(product); }

void scale_rows(const float* rows, int64_t count, const float* factors, int64_t length, float* target) {
  for (; count > 0; --count, rows += length, target += length) {
    int64_t i = 0;
    for (; i + kWidth <= length; i += kWidth) store(target + i, load(rows + i) * load(factors + i));
    for (; i < length; ++i) target[i] = rows[i] * factors[i];
  }
}

void join_runs(const float* runs, int64_t length, int64_t stride, int64_t skipped, int64_t count, float* target) {
  for (; count > 0; runs += stride, skipped = 0) {
    const int64_t size = smaller(length - skipped, count);
    int64_t i = 0;
    // What a vector writes past its run, the next runs overwrite.
    for (; i < size && i + kWidth <= count; i += kWidth) store(target + i, load(runs + skipped + i));
    if (i < size) store_partial(target + i, load(runs + skipped + i), size - i);
    target += size;
    count -= size;
  }
}

}  // namespace sampan::cpu::SAMPAN_ISA

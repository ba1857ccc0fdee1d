#include "kernels/cpu/packed/panels.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/matrix/pair_tiles.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kWidestVector = 16;
constexpr int64_t kLineBytes = 64;
constexpr int64_t kFloatBytes = sizeof(float);
// Of the smallest second-level cache in common use, half.
constexpr int64_t kCachedFloats = 64 << 10;
// A part of a panel, and the next one that is being fetched, leave room in that cache for the rows.
constexpr int64_t kDepthStep = 512;
// Fewer rows would use weights up faster than memory delivers them.
constexpr int64_t kLeastRows = 48;
// Below this, a thread only waits for them.
constexpr int64_t kLeastRowsOfThread = 32;

constexpr std::array<int64_t, kDepthStep> kConsecutive = [] {
  std::array<int64_t, kDepthStep> offsets{};
  for (int64_t k = 0; k < kDepthStep; ++k) offsets[k] = k;
  return offsets;
}();

}  // namespace

int64_t panel_width() { return SAMPAN_SELECT(panel_shape)().panel_width; }

int64_t panel_row_length(int64_t outputs) { return round_up(outputs, SAMPAN_SELECT(panel_shape)().lanes); }

int64_t panels_size(int64_t depth, int64_t outputs) { return depth * round_up(outputs, kWidestVector); }

void pack_into_panels(const Context& context, Matrix<const float> weights, int64_t depth, int64_t outputs,
                      float* packed) {
  const int64_t width = panel_width();
  context.parallel_for(divide_up(outputs, width), 1 + kCachedFloats / (depth * width), [&](int64_t begin, int64_t end) {
    for (int64_t column = begin * width; column < end * width; column += width) {
      const int64_t count = std::min(width, outputs - column);
      const int64_t length = panel_row_length(count);
      if (count < length) std::fill_n(packed + column * depth, depth * length, 0.0F);
      pack_rows(submatrix(weights, 0, column), depth, count, packed + column * depth, length);
    }
  });
}

bool PanelWeights::stay_cached(int64_t groups) const { return groups * depth * columns.size() <= kCachedFloats; }

int64_t PanelWeights::block_of(int64_t rows) const {
  const int64_t limit = stay_cached() ? std::max(kCachedFloats / 4 / (depth + columns.size()), kLeastRows)
                                      : std::clamp(2 * kCachedFloats / depth, kLeastRows + kPanelRows, 3 * kLeastRows);
  return even_block(rows, limit, kPanelRows);
}

int column_parts_for(int64_t rows, int64_t columns, int threads) {
  const int64_t panels = divide_up(columns, panel_width());
  const auto cost = [&](int parts) {
    // A thread that takes whole rows finds them in its own cache at the next layer, which is worth about a tenth.
    return divide_up(panels, parts) * std::max(divide_up(rows, threads / parts), kLeastRowsOfThread) *
           (parts == 1 ? 9 : 10);
  };
  int best = 1;
  for (int parts = 2; parts <= std::min<int64_t>(threads, panels); ++parts) {
    if (threads % parts == 0 && cost(parts) < cost(best)) best = parts;
  }
  return best;
}

Lookahead look_at(const float* first, int64_t length, int64_t count, int64_t stride) {
  return {reinterpret_cast<uintptr_t>(first), length * kFloatBytes, stride * kFloatBytes, length > 0 ? count : 0};
}

void multiply_by_panels(const ProductRows& rows, const PanelWeights& weights, const Finish& finish,
                        const float* next_weights, Lookahead& next_input, int64_t calls) {
  const auto multiply = weights.as_pairs ? pair_tiles()->multiply_panel : SAMPAN_SELECT(multiply_panel);
  const auto [lanes, width] = SAMPAN_SELECT(panel_shape)();
  const int64_t depth = weights.depth;
  const int64_t depth_step = even_block(depth, kDepthStep);
  const int64_t panels = divide_up(weights.columns.size(), width);
  const int64_t tiles = divide_up(rows.count, kPanelRows);
  // A lone tile reads the weights in order and faster than it could ask for them, which suits the processor's own
  // prefetcher.
  if (tiles == 1) next_weights = nullptr;

  // A tile fetches from one lookahead alone, so one tile in each sweep may be partly idle.
  const int64_t steps = std::max<int64_t>(tiles - 1, 1) * depth * panels;
  const int64_t wanted =
      (next_weights != nullptr ? depth * std::min(panels * width, round_up(weights.outputs, lanes)) * kFloatBytes : 0) +
      (next_input.count * next_input.length - next_input.done) / calls;
  PanelProduct product{.rows = rows, .next_input = next_input, .pace = std::min(divide_up(wanted, steps), kLineBytes)};
  for (int64_t column = weights.columns.begin; column < weights.columns.end; column += width) {
    product.columns = std::min(width, weights.columns.end - column);
    product.rows.result = rows.result + column;
    const int64_t length = round_up(product.columns, lanes);
    for (int64_t k = 0; k < depth; k += depth_step) {
      const bool is_last = k + depth_step >= depth;
      product.rows.left = rows.left_depth != nullptr ? rows.left : rows.left + k;
      product.rows.left_depth = rows.left_depth != nullptr ? rows.left_depth + k : kConsecutive.data();
      product.panel = weights.packed + column * depth + k * length;
      product.depth = std::min(depth_step, depth - k);
      product.accumulate = k > 0;
      product.finish = is_last ? finish : Finish{};
      if (product.finish.bias != nullptr) product.finish.bias += column;
      if (product.finish.addend != nullptr) product.finish.addend += column;
      if (next_weights != nullptr) {
        const bool ends = is_last && column + width >= weights.columns.end;
        product.next_weights = look_at(ends ? next_weights : product.panel + product.depth * length,
                                       depth_step * std::min(width, round_up(weights.outputs, lanes)));
      }
      multiply(product);
    }
  }
  next_input = product.next_input;
}

}  // namespace sampan::cpu

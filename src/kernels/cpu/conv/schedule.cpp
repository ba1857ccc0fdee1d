#include "kernels/cpu/conv/schedule.h"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/matrix/pair_tiles.h"
#include "kernels/cpu/matrix/product.h"

namespace sampan::cpu {

int threads_for(const Context& context, const ConvProblem& problem) {
  constexpr double kPerOutput = 32;  // copies dominate when there are few taps
  return threads_for(context, problem.multiply_adds() * (1 + kPerOutput / static_cast<double>(problem.depth())));
}

int64_t parts_for_balance(int64_t items, int64_t most, int threads) {
  if (items >= int64_t{8} * threads) return 1;
  return std::max<int64_t>(std::min(threads / std::gcd<int64_t>(items, threads), most), 1);
}

void share_out(int threads, int64_t count, FunctionRef<void(Range)> body) {
  const int64_t parts = std::min<int64_t>(threads, count);
  run_tasks(static_cast<int>(parts), [&](int part) { body(part_of(count, parts, part)); });
}

template <class T>
void multiply_in_blocks(const ConvProblem& problem, const Block<T>& block, const GatheredOperands<T>& operands) {
  auto multiply = SAMPAN_SELECT(multiply_gathered<T>);
  if constexpr (std::is_same_v<T, float>) {
    if (problem.as_pairs) multiply = pair_tiles()->multiply_gathered;
  }
  // A panel of this depth stays in the first-level cache, and these rows of the left operand in the second.
  const int64_t depth_step = even_block(block.depth, 768 / sizeof(T));
  const int64_t row_step = even_block(block.rows, 96, kTileRows);
  for (int64_t row = 0; row < block.rows; row += row_step) {
    for (int64_t k = 0; k < block.depth; k += depth_step) {
      multiply({std::min(row_step, block.rows - row), block.columns, std::min(depth_step, block.depth - k),
                block.result + row * block.result_stride, block.result_stride,
                k == 0 ? shifted(block.epilogue, row, 0) : kAccumulate<T>},
               {operands.left, operands.left_rows + row, operands.left_depth + k, operands.right,
                operands.right_depth + k, operands.panel_stride});
    }
  }
}

int64_t charged_columns(int64_t columns, TileShape tile) {
  const int64_t padded = round_up(columns, tile.lanes);
  return padded % tile.panel_width == tile.lanes ? padded + tile.lanes / 2 : padded;
}

template void multiply_in_blocks(const ConvProblem&, const Block<float>&, const GatheredOperands<float>&);
template void multiply_in_blocks(const ConvProblem&, const Block<double>&, const GatheredOperands<double>&);

}  // namespace sampan::cpu

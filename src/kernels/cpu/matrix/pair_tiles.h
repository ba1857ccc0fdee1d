#pragma once

#include "kernels/cpu/matrix/blocks.h"

namespace sampan::cpu {

struct PanelProduct;

// The float tiles of these names, for operands of bfloat16 pairs (see bfloat16_loops.h). Sums are float32.
// The instruction takes subnormal numbers for zero.
struct PairTiles {
  void (*multiply_block)(const Block<float>& block, Matrix<const float> left, Panels<float> right);
  void (*multiply_gathered)(const Block<float>& block, const GatheredOperands<float>& operands);
  void (*multiply_panel)(PanelProduct& product);
};

SAMPAN_PER_ISA(extern const PairTiles* const kPairTiles;)

// Null unless the processor multiplies bfloat16, and the active instruction set includes that.
const PairTiles* pair_tiles();

}  // namespace sampan::cpu

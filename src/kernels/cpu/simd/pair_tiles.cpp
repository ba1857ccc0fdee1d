// The tiles for bfloat16. They have a file of their own because only this one may use AVX-512's bfloat16 instructions.

#include "kernels/cpu/matrix/pair_tiles.h"

#include "kernels/cpu/simd/panel_tile.h"

namespace sampan::cpu::SAMPAN_ISA {

#ifdef __AVX512BF16__
namespace {

struct MultiplyPairs {
  static Vec<float> step(const float* left, Vec<float> right, Vec<float> sum) {
    uint32_t bits = 0;  // as a float, a pair may look like a NaN, which arithmetic could change
    __builtin_memcpy(&bits, left, sizeof bits);
#ifdef __clang__
    // Clang 16 crashes on the intrinsic here; GCC spills the tile's sums around this form.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(splat(bits)), "v"(right));
    return sum;
#else
    return _mm512_dpbf16_ps(sum, (__m512bh)splat(bits), (__m512bh)right);
#endif
  }
};

void block_of_pairs(const Block<float>& block, Matrix<const float> left, Panels<float> right) {
  multiply_by_strips(block, StridedAccess<float, MultiplyPairs>{{}, left, right});
}

void gathered_pairs(const Block<float>& block, const GatheredOperands<float>& operands) {
  multiply_by_panels(block, GatheredAccess<float, MultiplyPairs>{{}, operands});
}

constexpr PairTiles kTiles{block_of_pairs, gathered_pairs, multiply_rows<MultiplyPairs>};

}  // namespace

constinit const PairTiles* const kPairTiles = &kTiles;
#else
constinit const PairTiles* const kPairTiles = nullptr;
#endif

}  // namespace sampan::cpu::SAMPAN_ISA

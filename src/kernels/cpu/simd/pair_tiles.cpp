// The tile for bfloat16. It has a file of its own because only this one may use AVX-512's bfloat16 instructions.

#include "kernels/cpu/simd/matrix_tile.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

struct MultiplyPairs {
  static Vec<float> step(const float* left, Vec<float> right, Vec<float> sum) {
    uint32_t bits = 0;  // as a float, a pair may look like a NaN, which arithmetic could change
    __builtin_memcpy(&bits, left, sizeof bits);
#if defined(__AVX512BF16__) && defined(__clang__)  // Clang 16 crashes on the intrinsic here
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(splat(bits)), "v"(right));
    return sum;
#elif defined(__AVX512BF16__)
    return _mm512_dpbf16_ps(sum, (__m512bh)splat(bits), (__m512bh)right);
#else
    const auto earlier = [](Vec<uint32_t> pairs) { return (Vec<float>)(pairs << 16); };
    const auto later = [](Vec<uint32_t> pairs) { return (Vec<float>)(pairs & 0xffff0000U); };
    const auto pairs = (Vec<uint32_t>)right;
    return sum + later(splat(bits)) * later(pairs) + earlier(splat(bits)) * earlier(pairs);
#endif
  }
};

}  // namespace

void multiply_pair_block(const Block<float>& block, Matrix<const float> left, Panels<float> right) {
  multiply_by_strips(block, StridedAccess<float, MultiplyPairs>{{}, left, right});
}

void multiply_gathered_pairs(const Block<float>& block, const GatheredOperands<float>& operands) {
  multiply_by_panels(block, GatheredAccess<float, MultiplyPairs>{{}, operands});
}

}  // namespace sampan::cpu::SAMPAN_ISA

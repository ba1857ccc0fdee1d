#pragma once

// Functions of float32 vectors. Each is within 3 ulp, with or without fused multiply-add, and follows C on NaN,
// infinities, signed zeros and subnormals. The polynomials are minimax fits from tools/fit_polynomials.py.

#include "kernels/cpu/simd/vec.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

namespace sampan::cpu::SAMPAN_ISA {

namespace math_detail {

using Floats = Vec<float>;
using Words = Vec<uint32_t>;

inline constexpr float kInfinity = __builtin_inff();
inline constexpr uint32_t kSignBit = 0x80000000U;
// ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
inline constexpr float kLn2High = 0x1.62ep-1F;
inline constexpr float kLn2Low = static_cast<float>(0.6931471805599453 - 0x1.62ep-1);
// Adding this rounds a small number to an integer, and leaves the integer in the sum's low bits.
inline constexpr float kRounder = 0x1.8p23F;

// Horner's rule, highest power first.
template <class... Rest>
[[gnu::always_inline]] inline Floats polynomial(Floats x, float first, Rest... rest) {
  Floats sum = splat(first);
  ((sum = sum * x + rest), ...);
  return sum;
}

// e^x = 2^exponent * (1 + fraction).
struct Exponential {
  Vec<int32_t> exponent;
  Floats fraction;
};

[[gnu::always_inline]] inline Exponential split_exponential(Floats x) {
  const Floats shifted = x * 1.44269504F + kRounder;
  const Floats n = shifted - kRounder;
  const Floats r = (x - n * kLn2High) - n * kLn2Low;
  const Floats tail = polynomial(r, 1.3882507e-03F, 8.36658e-03F, 4.16672e-02F, 1.6666543e-01F, 4.9999997e-01F);
  return {(Vec<int32_t>)((Words)shifted - (Words)splat(kRounder)), r * r * tail + r};
}

// For an exponent in [-126, 127].
inline Floats power_of_two(Vec<int32_t> exponent) { return (Floats)(((Words)exponent + 127) << 23); }

}  // namespace math_detail

inline Vec<float> abs(Vec<float> x) { return (Vec<float>)((Vec<uint32_t>)x & ~math_detail::kSignBit); }

inline Vec<float> copysign(Vec<float> x, Vec<float> sign) {
  return (Vec<float>)((Vec<uint32_t>)abs(x) | ((Vec<uint32_t>)sign & math_detail::kSignBit));
}

// A NaN in either operand gives NaN. Where that is not needed, `a > b ? a : b` is one instruction.
inline Vec<float> max(Vec<float> a, Vec<float> b) { return a != a ? a : (a > b ? a : b); }
inline Vec<float> min(Vec<float> a, Vec<float> b) { return a != a ? a : (a < b ? a : b); }

inline Vec<float> sqrt(Vec<float> x) {
#if SAMPAN_VECTOR_BYTES == 64 && defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xffff, x);  // the unmasked form draws a false warning from GCC 12
#elif SAMPAN_VECTOR_BYTES == 32 && defined(__AVX__)
  return _mm256_sqrt_ps(x);
#elif SAMPAN_VECTOR_BYTES == 16 && defined(__x86_64__)
  return _mm_sqrt_ps(x);
#elif SAMPAN_VECTOR_BYTES == 16 && defined(__aarch64__)
  return vsqrtq_f32(x);
#else
  for (int i = 0; i < kLanes<float>; ++i) x[i] = __builtin_sqrtf(x[i]);
  return x;
#endif
}

[[gnu::always_inline]] inline Vec<float> exp(Vec<float> x) {
  using namespace math_detail;
  // Lanes that vanish are computed as e^0, because an underflow costs many processors a hundred cycles.
  const auto vanishes = x < -104.0F;
  x = vanishes ? Floats{} : x;
  const auto [exponent, fraction] = split_exponential(89.0F < x ? splat(89.0F) : x);
  // Scaling in two steps reaches the subnormals and infinity, and rounds once.
  const Vec<int32_t> half = exponent >> 1;
  const Floats scale = power_of_two(half);
  const Floats result = (fraction * scale + scale) * power_of_two(exponent - half);
  return vanishes ? Floats{} : result;
}

[[gnu::always_inline]] inline Vec<float> expm1(Vec<float> x) {
  using namespace math_detail;
  const Floats floored = -20.0F > x ? splat(-20.0F) : x;
  const auto [exponent, fraction] = split_exponential(89.0F < floored ? splat(89.0F) : floored);
  // Half of the result is computed, since 2^128 is not a float; near zero that would lose a subnormal's last bit.
  const Floats scale = power_of_two(exponent - 1);
  return abs(x) < 0x1p-30F ? x : (fraction * scale + (scale - 0.5F)) * 2.0F;
}

[[gnu::always_inline]] inline Vec<float> log(Vec<float> x) {
  using namespace math_detail;
  constexpr uint32_t kRootOfHalf = 0x3f3504f3U;
  const auto subnormal = x < 0x1p-126F;
  // x = 2^n * (1 + f), with 1 + f between the square roots of 1/2 and of 2.
  const Words offset = (Words)(x * (subnormal ? splat(0x1p23F) : splat(1.0F))) - kRootOfHalf;
  const Floats n = __builtin_convertvector((Vec<int32_t>)offset >> 23, Floats) - (subnormal ? splat(23.0F) : Floats{});
  const Floats f = (Floats)((offset & 0x7fffffU) + kRootOfHalf) - 1.0F;
  const Floats tail = polynomial(f, -7.63443e-02F, 1.276155e-01F, -1.3160194e-01F, 1.4201762e-01F, -1.6623357e-01F,
                                 2.0001227e-01F, -2.5000823e-01F, 3.333333e-01F, -0.5F);
  const Floats result = n * kLn2High + (f + (f * f * tail + n * kLn2Low));
  const Floats not_positive = x == 0.0F ? splat(-kInfinity) : splat(__builtin_nanf(""));
  return x > 0.0F ? (x == kInfinity ? x : result) : not_positive;
}

[[gnu::always_inline]] inline Vec<float> log1p(Vec<float> x) {
  const Vec<float> sum = 1.0F + x;
  const Vec<float> lost = x - (sum - 1.0F);  // what rounding the sum dropped
  const Vec<float> result = log(sum) + (abs(lost) > 0.0F ? lost / sum : Vec<float>{});
  return sum == 1.0F ? x : result;
}

[[gnu::always_inline]] inline Vec<float> tanh(Vec<float> x) {
  using namespace math_detail;
  const Floats twice = abs(x) + abs(x);
  const auto [exponent, fraction] = split_exponential(20.0F < twice ? splat(20.0F) : twice);
  const Floats scale = power_of_two(exponent);
  const Floats grown = fraction * scale + (scale - 1.0F);  // e^2|x| - 1
  return copysign(grown / (grown + 2.0F), x);
}

[[gnu::always_inline]] inline Vec<float> sigmoid(Vec<float> x) {
  const Vec<float> decayed = exp(-abs(x));
  return (x < 0.0F ? decayed : splat(1.0F)) / (1.0F + decayed);
}

[[gnu::always_inline]] inline Vec<float> erf(Vec<float> x) {
  using namespace math_detail;
  const Floats a = 4.0F < abs(x) ? splat(4.0F) : abs(x);
  const Floats near = a + a * polynomial(a * a, -6.2032527e-04F, 5.032181e-03F, -2.6791463e-02F, 1.1282455e-01F,
                                         -3.761255e-01F, 1.2837915e-01F);
  // Further out, the logarithm of 1 - erf is close to a polynomial.
  const auto [exponent, fraction] =
      split_exponential(polynomial(a, 2.0099735e-04F, -3.0923022e-03F, 2.2420254e-02F, -1.04327574e-01F,
                                   -6.3673717e-01F, -1.1279361e+00F, -1.3356663e-04F));
  const Floats scale = power_of_two(exponent);
  return copysign(a > 0.875F ? 1.0F - (fraction * scale + scale) : near, x);
}

}  // namespace sampan::cpu::SAMPAN_ISA

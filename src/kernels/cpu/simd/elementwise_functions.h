#pragma once

// What an elementwise expression may call on float32 vectors, besides vector_math.h.
// VECTOR_FUNCTIONS in codegen/elementwise.py lists them all.

#include "kernels/cpu/simd/vector_math.h"

namespace sampan::cpu::SAMPAN_ISA {

using Floats = Vec<float>;
using Mask = Vec<int32_t>;  // a comparison's result: each lane has all bits set, or none

inline bool any_lane(Mask mask) {
#if SAMPAN_VECTOR_BYTES == 64 && defined(__AVX512F__)
  return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
#elif SAMPAN_VECTOR_BYTES == 32 && defined(__AVX__)
  return _mm256_movemask_ps((__m256)mask) != 0;
#else
  uint64_t bits = 0;
  for (int i = 0; i < kLanes<uint64_t>; ++i) bits |= ((Vec<uint64_t>)mask)[i];
  return bits != 0;
#endif
}

inline Mask signbit(Floats x) { return (Mask)x < 0; }

// From 2^23 on every float is whole, so adding that much rounds, with ties to even.
inline Floats rint(Floats x) { return abs(x) < 0x1p23F ? copysign((abs(x) + 0x1p23F) - 0x1p23F, x) : x; }
inline Floats floor(Floats x) { return rint(x) > x ? rint(x) - 1.0F : rint(x); }
inline Floats ceil(Floats x) { return -floor(-x); }
inline Floats trunc(Floats x) { return copysign(floor(abs(x)), x); }

// The powers that models use are multiplied out. The rest go to the C library, a lane at a time.
inline Floats pow(Floats x, Floats y) {
  if (!any_lane(y != 2.0F)) return x * x;
  Floats result = y == 1.0F ? x : (y == 2.0F ? x * x : x * x * x);
  Mask done = (y == 1.0F) | (y == 2.0F) | (y == 3.0F);
  if (const Mask is_root = (abs(y) == 0.5F) & (x > 0.0F); any_lane(is_root)) {
    result = is_root ? (y > 0.0F ? sqrt(x) : 1.0F / sqrt(x)) : result;
    done |= is_root;
  }
  if (!any_lane(~done)) return result;
  for (int i = 0; i < kLanes<float>; ++i) {
    if (done[i] == 0) result[i] = __builtin_powf(x[i], y[i]);
  }
  return result;
}

// The standard normal distribution function, to within 2e-7. A loop over it is bound by the length of its chain of
// operations, so its polynomials are evaluated in halves, where `erf` would take three times as long.
[[gnu::always_inline]] inline Floats normal_cdf(Floats x) {
  using namespace math_detail;
  const Mask vanishes = abs(x) >= 6.0F;
  const Floats a = (Floats)((Mask)abs(x) & ~vanishes);
  const Floats a2 = a * a;
  // The tail beyond `a` is 2 to this power.
  const Floats low = polynomial(a, -5.2752946e-02F, -4.5913625e-01F) * a2 + polynomial(a, -1.1511117e+00F, -1.0F);
  const Floats high =
      polynomial(a, 6.467207e-06F, -3.6182508e-05F) * a2 + polynomial(a, -4.7947138e-04F, 7.4775573e-03F);
  const Floats power = high * (a2 * a2) + low;
  const Floats shifted = power + kRounder;
  const Floats f = power - (shifted - kRounder);
  const Floats f2 = f * f;
  const Floats rest = polynomial(f, 1.3264724e-03F, 9.671513e-03F) * f2 + polynomial(f, 5.5507336e-02F, 2.4022242e-01F);
  const auto scale = (Floats)((((Words)shifted << 23) + (Words)splat(1.0F)) & ~(Words)vanishes);
  const Floats tail = (rest * f2 + polynomial(f, 6.93147e-01F, 1.0F)) * scale;
  return x < 0.0F ? tail : 1.0F - tail;
}

// sin(x + quarter_turns * pi / 2), for 0 or 1 quarter turns.
template <int QuarterTurns>
inline Floats shifted_sine(Floats x) {
  using namespace math_detail;
  typedef double Doubles __attribute__((vector_size(2 * kVectorBytes)));  // NOLINT(modernize-use-using)
  constexpr float kReach = 0x1p15F;  // within it, the multiple of pi is off by too little to leave the fitted range
  constexpr double kPiHigh = 0x1.921fb544p1;  // short enough for its product with any multiple to be exact
  constexpr double kPiLow = 0x1.0b4611a626331p-33;
  const Floats shifted = (x * 0.318309886F + 0.5F * QuarterTurns) + kRounder;
  const Doubles multiple = __builtin_convertvector((shifted - kRounder) - 0.5F * QuarterTurns, Doubles);
  const Floats r =
      __builtin_convertvector((__builtin_convertvector(x, Doubles) - multiple * kPiHigh) - multiple * kPiLow, Floats);
  const Floats tail = polynomial(r * r, 2.5997413e-06F, -1.9806968e-04F, 8.333032e-03F, -1.6666658e-01F);
  const Floats sine = copysign(min(abs(r + r * (r * r * tail)), splat(1.0F)), r);
  Floats result = (Floats)((Words)sine ^ ((Words)shifted << 31));
  if (!any_lane(abs(x) > kReach)) return result;
  for (int i = 0; i < kLanes<float>; ++i) {
    if (__builtin_fabsf(x[i]) > kReach) result[i] = QuarterTurns == 0 ? __builtin_sinf(x[i]) : __builtin_cosf(x[i]);
  }
  return result;
}

inline Floats sin(Floats x) { return x == 0.0F ? x : shifted_sine<0>(x); }
inline Floats cos(Floats x) { return shifted_sine<1>(x); }

}  // namespace sampan::cpu::SAMPAN_ISA

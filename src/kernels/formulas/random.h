#pragma once

// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011), and the
// samples that are made of its words.

#include "kernels/formulas/basics.h"

namespace sampan::formulas {

// A stream is made a group of 16 blocks at a time: words 0 and 1 of each block, then words 2 and 3 of each. That order
// needs no shuffle at any vector width, so every instruction set gives the same stream.
inline constexpr int kPhiloxGroupBlocks = 16;
inline constexpr int kPhiloxGroupWords = 4 * kPhiloxGroupBlocks;
inline constexpr int kPhiloxRounds = 10;

// In these two a V has lanes of 64 bits, and a word is the low half of one, where a widening multiply wants it. The
// high halves are ignored.
template <class V>
struct PhiloxKey {
  V first;
  V second;
};

template <class V>
SAMPAN_FORMULA PhiloxKey<V> philox_key(V seed, Word round) {
  return {seed + round * 0x9E3779B9U, (seed >> 32) + round * 0xBB67AE85U};
}

template <class Math, class V>
class PhiloxBlock {
 public:
  SAMPAN_FORMULA PhiloxBlock(V number, V offset) : c0_(number), c1_(number >> 32), c2_(offset), c3_(offset >> 32) {}

  SAMPAN_FORMULA void mix(const PhiloxKey<V>& key) {
    const V p0 = Math::multiply_low_halves(c0_, 0xD2511F53U);
    const V p1 = Math::multiply_low_halves(c2_, 0xCD9E8D57U);
    c0_ = (p1 >> 32) ^ c1_ ^ key.first;
    c1_ = p1;
    c2_ = (p0 >> 32) ^ c3_ ^ key.second;
    c3_ = p0;
  }

  // Words 0 and 1, and words 2 and 3, with the earlier in the low half.
  SAMPAN_FORMULA V first_words() const { return (c0_ & 0xffffffffU) | (c1_ << 32); }
  SAMPAN_FORMULA V last_words() const { return (c2_ & 0xffffffffU) | (c3_ << 32); }

 private:
  V c0_, c1_, c2_, c3_;
};

// These two are in [0, 1), from as many of the top bits as the type holds exactly.
template <class Math>
SAMPAN_FORMULA typename Math::Floats float_fraction(typename Math::Words word) {
  return Math::to_floats(same_bits<typename Math::Ints>(word >> 8)) * 0x1p-24F;
}
SAMPAN_FORMULA double double_fraction(Bits two_words) { return static_cast<double>(two_words >> 11) * 0x1p-53; }

// Rounding could carry a sample past `top`.
template <class V>
SAMPAN_FORMULA V uniform_sample(V fraction, V start, V span, V top) {
  const V sample = start + fraction * span;
  return sample > top ? top : sample;
}

// The whole part of `range` times a 128-bit fraction, which is biased by less than 2^-64 for any range.
SAMPAN_FORMULA Bits integer_below(Bits range, Bits high, Bits low) {
  const Bits rest = high * range;
  return multiply_high(high, range) + (rest + multiply_high(low, range) < rest ? 1 : 0);
}

SAMPAN_FORMULA bool bernoulli_sample(Bits two_words, double chance) { return double_fraction(two_words) < chance; }

template <class V, class Words, class T>
SAMPAN_FORMULA V after_dropout(V x, Words word, Word threshold, T scale) {
  return word >= threshold ? x * scale : V{};
}

// For x in (0, 1]. With x = m * 2^e and m in [sqrt(1/2), sqrt(2)), log m is 2 atanh((m - 1) / (m + 1)), whose series
// is within float32 rounding after five terms.
template <class Math, class V>
SAMPAN_FORMULA V log_of_fraction(V x) {
  using Words = typename Math::Words;
  const auto exponent = (same_bits<typename Math::Ints>(x) - 0x3f3504f3) >> 23;
  const V m = same_bits<V>(same_bits<Words>(x) - (same_bits<Words>(exponent) << 23));
  const V s = (m - 1.0F) / (m + 1.0F);
  const V t = s * s;
  const V series = 2.0F + t * (2.0F / 3 + t * (2.0F / 5 + t * (2.0F / 7 + t * (2.0F / 9))));
  return Math::to_floats(exponent) * 0.69314718F + s * series;
}

template <class V>
struct NormalPair {
  V first;
  V second;
};

// Box and Muller's transform. In float32, the first half of a group gives the radii and the first samples, and the
// second half the angles and the second samples.
template <class Math, class Words>
SAMPAN_FORMULA NormalPair<typename Math::Floats> normal_float_pair(Words for_radius, Words for_angle, float mean,
                                                                   float stddev) {
  using V = typename Math::Floats;
  // 31 bits, so that the tails reach 6.6 deviations.
  const V u = (Math::to_floats(same_bits<typename Math::Ints>(for_radius >> 1)) + 0.5F) * 0x1p-31F;
  const V radius = Math::square_root(-2.0F * log_of_fraction<Math>(u)) * stddev;
  // An angle in [-pi/4, pi/4), where Taylor's series are short. Two spare bits mirror it into any quadrant.
  const V a = (float_fraction<Math>(for_angle) - 0.5F) * 1.57079633F;
  const V t = a * a;
  const V sine = a + a * t * (-1.0F / 6 + t * (1.0F / 120 + t * (-1.0F / 5040 + t * (1.0F / 362880))));
  const V cosine = 1.0F + t * (-0.5F + t * (1.0F / 24 + t * (-1.0F / 720 + t * (1.0F / 40320))));
  const V signed_cosine = same_bits<V>(same_bits<Words>(cosine) ^ (for_angle << 31));
  const auto swaps = (for_angle & 2U) != 0;
  return {mean + radius * (swaps ? sine : signed_cosine), mean + radius * (swaps ? signed_cosine : sine)};
}

// In float64 the two samples are neighbours.
SAMPAN_FORMULA NormalPair<double> normal_double_pair(Bits for_radius, Bits for_angle, double mean, double stddev) {
  const double radius = stddev * sqrt(-2 * log(1 - double_fraction(for_radius)));
  const double angle = 6.283185307179586 * double_fraction(for_angle);
  return {mean + radius * cos(angle), mean + radius * sin(angle)};
}

}  // namespace sampan::formulas

#include "kernels/cpu/philox.h"

#include "kernels/cpu/simd/vec.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

using Floats = Vec<float>;
using Ints = Vec<int32_t>;
using Words = Vec<uint32_t>;
// A word in the low half of each lane, where the widening multiply wants it. The high halves are ignored.
using Spread = Vec<uint64_t>;

constexpr uint64_t kLowHalf = 0xffffffffU;

inline Spread multiply_wide(Spread a, uint64_t factor) {
#if SAMPAN_VECTOR_BYTES == 64 && defined(__AVX512F__)
  return (Spread)_mm512_maskz_mul_epu32(0xff, (__m512i)a, (__m512i)splat(factor));
#elif SAMPAN_VECTOR_BYTES == 32
  return (Spread)_mm256_mul_epu32((__m256i)a, (__m256i)splat(factor));
#elif SAMPAN_VECTOR_BYTES == 16 && defined(__x86_64__)
  return (Spread)_mm_mul_epu32((__m128i)a, (__m128i)splat(factor));
#else
  return (a & kLowHalf) * factor;
#endif
}

struct Blocks {
  Spread c0, c1, c2, c3;

  void round(Spread key0, Spread key1) {
    const Spread p0 = multiply_wide(c0, 0xD2511F53U);
    const Spread p1 = multiply_wide(c2, 0xCD9E8D57U);
    *this = {(p1 >> 32) ^ c1 ^ key0, p1, (p0 >> 32) ^ c3 ^ key1, p0};
  }
  void write(uint32_t* words) const {
    store(words, (Words)((c0 & kLowHalf) | (c1 << 32)));
    store(words + kPhiloxGroupWords / 2, (Words)((c2 & kLowHalf) | (c3 << 32)));
  }
};

// The top 24 bits, which a float32 holds exactly, as a fraction in [0, 1).
inline Floats fraction(Words words) { return __builtin_convertvector((Ints)(words >> 8), Floats) * 0x1p-24F; }

// For x in (0, 1]. With x = m * 2^e and m in [sqrt(1/2), sqrt(2)), log m is 2 atanh((m - 1) / (m + 1)), whose series
// is within float32 rounding after five terms.
inline Floats log_of_fraction(Floats x) {
  const Ints exponent = ((Ints)x - 0x3f3504f3) >> 23;
  const auto m = (Floats)((Words)x - ((Words)exponent << 23));
  const Floats s = (m - 1.0F) / (m + 1.0F);
  const Floats t = s * s;
  const Floats series = 2.0F + t * (2.0F / 3 + t * (2.0F / 5 + t * (2.0F / 7 + t * (2.0F / 9))));
  return __builtin_convertvector(exponent, Floats) * 0.69314718F + s * series;
}

inline Floats square_root(Floats x) {
  Floats root;
  for (int i = 0; i < kLanes<float>; ++i) root[i] = __builtin_sqrtf(x[i]);
  return root;
}

}  // namespace

void philox_groups(uint64_t seed, uint64_t offset, uint64_t first_block, int64_t groups, uint32_t* words) {
  constexpr int kRounds = 10;
  constexpr int kWidth = kLanes<uint64_t>;
  constexpr uint64_t kLaneNumbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  Spread keys[kRounds][2];
  for (uint64_t round = 0; round < kRounds; ++round) {
    keys[round][0] = splat(seed + round * 0x9E3779B9U);
    keys[round][1] = splat((seed >> 32) + round * 0xBB67AE85U);
  }
  Spread counters = load(kLaneNumbers) + first_block;
  const auto next_blocks = [&] {
    const Blocks blocks{counters, counters >> 32, splat(offset), splat(offset >> 32)};
    counters += kWidth;
    return blocks;
  };
  for (; groups > 0; --groups, words += kPhiloxGroupWords) {
    for (int64_t block = 0; block < kPhiloxGroupBlocks; block += 2 * kWidth) {
      // Two sets at once, since each round waits for the one before.
      Blocks first = next_blocks();
      Blocks second = next_blocks();
#pragma GCC unroll 10
      for (const auto& key : keys) {
        first.round(key[0], key[1]);
        second.round(key[0], key[1]);
      }
      first.write(words + 2 * block);
      second.write(words + 2 * (block + kWidth));
    }
  }
}

void uniform_floats(const uint32_t* words, int64_t groups, float low, float span, float top, float* out) {
  for (int64_t i = 0; i < groups * kPhiloxGroupWords; i += kLanes<float>) {
    const Floats sample = low + fraction(load(words + i)) * span;
    store(out + i, sample > top ? splat(top) : sample);
  }
}

// Box and Muller's transform: the first half of a group gives radii, and the second half angles.
void normal_floats(const uint32_t* words, int64_t groups, float mean, float stddev, float* out) {
  constexpr int64_t kHalf = kPhiloxGroupWords / 2;
  for (; groups > 0; --groups, words += kPhiloxGroupWords, out += kPhiloxGroupWords) {
    for (int64_t i = 0; i < kHalf; i += kLanes<float>) {
      // 31 bits, so that the tails reach 6.6 deviations.
      const Floats u = (__builtin_convertvector((Ints)(load(words + i) >> 1), Floats) + 0.5F) * 0x1p-31F;
      const Floats radius = square_root(-2.0F * log_of_fraction(u)) * stddev;
      // An angle in [-pi/4, pi/4), where Taylor's series are short. Two spare bits mirror it into any quadrant.
      const Words bits = load(words + kHalf + i);
      const Floats a = (fraction(bits) - 0.5F) * 1.57079633F;
      const Floats t = a * a;
      const Floats sine = a + a * t * (-1.0F / 6 + t * (1.0F / 120 + t * (-1.0F / 5040 + t * (1.0F / 362880))));
      const Floats cosine = 1.0F + t * (-0.5F + t * (1.0F / 24 + t * (-1.0F / 720 + t * (1.0F / 40320))));
      const auto signed_cosine = (Floats)((Words)cosine ^ (bits << 31));
      const auto swaps = (bits & 2U) != 0;
      store(out + i, mean + radius * (swaps ? sine : signed_cosine));
      store(out + kHalf + i, mean + radius * (swaps ? signed_cosine : sine));
    }
  }
}

void dropout_floats(const uint32_t* words, int64_t count, uint32_t threshold, float scale, const float* x, float* out) {
  int64_t i = 0;
  for (; i + kLanes<float> <= count; i += kLanes<float>) {
    store(out + i, load(words + i) >= threshold ? load(x + i) * scale : Floats{});
  }
  for (; i < count; ++i) out[i] = words[i] >= threshold ? x[i] * scale : 0.0F;
}

}  // namespace sampan::cpu::SAMPAN_ISA

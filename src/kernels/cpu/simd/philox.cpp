#include "kernels/cpu/philox.h"

#include "kernels/cpu/simd/vector_math.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

using Spread = Vec<uint64_t>;

struct Math {
  using Floats = Vec<float>;
  using Ints = Vec<int32_t>;
  using Words = Vec<uint32_t>;

  static Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }

  static Floats square_root(Floats x) { return sqrt(x); }

  static Spread multiply_low_halves(Spread a, uint64_t factor) {
#if SAMPAN_VECTOR_BYTES == 64 && defined(__AVX512F__)
    return (Spread)_mm512_maskz_mul_epu32(0xff, (__m512i)a, (__m512i)splat(factor));
#elif SAMPAN_VECTOR_BYTES == 32
    return (Spread)_mm256_mul_epu32((__m256i)a, (__m256i)splat(factor));
#elif SAMPAN_VECTOR_BYTES == 16 && defined(__x86_64__)
    return (Spread)_mm_mul_epu32((__m128i)a, (__m128i)splat(factor));
#else
    return (a & 0xffffffffU) * factor;
#endif
  }
};

using Blocks = formulas::PhiloxBlock<Math, Spread>;

inline void write(const Blocks& blocks, uint32_t* words) {
  store(words, (Math::Words)blocks.first_words());
  store(words + kPhiloxGroupWords / 2, (Math::Words)blocks.last_words());
}

}  // namespace

void philox_groups(uint64_t seed, uint64_t offset, uint64_t first_block, int64_t groups, uint32_t* words) {
  constexpr int kWidth = kLanes<uint64_t>;
  constexpr uint64_t kLaneNumbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  formulas::PhiloxKey<Spread> keys[formulas::kPhiloxRounds];
  for (int round = 0; round < formulas::kPhiloxRounds; ++round) keys[round] = formulas::philox_key(splat(seed), round);
  Spread counters = load(kLaneNumbers) + first_block;
  const auto next_blocks = [&] {
    const Blocks blocks(counters, splat(offset));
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
        first.mix(key);
        second.mix(key);
      }
      write(first, words + 2 * block);
      write(second, words + 2 * (block + kWidth));
    }
  }
}

void uniform_floats(const uint32_t* words, int64_t groups, float low, float span, float top, float* out) {
  for (int64_t i = 0; i < groups * kPhiloxGroupWords; i += kLanes<float>) {
    const Vec<float> fraction = formulas::float_fraction<Math>(load(words + i));
    store(out + i, formulas::uniform_sample(fraction, splat(low), splat(span), splat(top)));
  }
}

void normal_floats(const uint32_t* words, int64_t groups, float mean, float stddev, float* out) {
  constexpr int64_t kHalf = kPhiloxGroupWords / 2;
  for (; groups > 0; --groups, words += kPhiloxGroupWords, out += kPhiloxGroupWords) {
    for (int64_t i = 0; i < kHalf; i += kLanes<float>) {
      const auto samples = formulas::normal_float_pair<Math>(load(words + i), load(words + kHalf + i), mean, stddev);
      store(out + i, samples.first);
      store(out + kHalf + i, samples.second);
    }
  }
}

void dropout_floats(const uint32_t* words, int64_t count, uint32_t threshold, float scale, const float* x, float* out) {
  int64_t i = 0;
  for (; i + kLanes<float> <= count; i += kLanes<float>) {
    store(out + i, formulas::after_dropout(load(x + i), load(words + i), threshold, scale));
  }
  for (; i < count; ++i) out[i] = formulas::after_dropout(x[i], words[i], threshold, scale);
}

}  // namespace sampan::cpu::SAMPAN_ISA

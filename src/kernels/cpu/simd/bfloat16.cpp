#include "kernels/cpu/bfloat16_loops.h"
#include "kernels/cpu/simd/vec.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

using Words = Vec<uint32_t>;
using Halves = uint16_t __attribute__((vector_size(kVectorBytes / 2)));
constexpr int kStep = kLanes<float>;

// Only the last call of a loop has a `count` that is not a constant.
[[gnu::always_inline]] inline Words load_halves(const uint16_t* source, int64_t count) {
#if SAMPAN_VECTOR_BYTES == 64 && defined(__AVX512F__)
  const auto mask = static_cast<__mmask16>((1U << count) - 1);
  return (Words)_mm512_maskz_cvtepu16_epi32(mask, _mm256_maskz_loadu_epi16(mask, source));
#else
  Halves halves{};
  __builtin_memcpy(&halves, source, count * sizeof *source);
#if SAMPAN_VECTOR_BYTES == 32 && defined(__AVX2__)
  return (Words)_mm256_cvtepu16_epi32((__m128i)halves);
#else
  return __builtin_convertvector(halves, Words);
#endif
#endif
}

[[gnu::always_inline]] inline void store_words(float* target, Words words, int64_t count) {
  if (count == kStep) return store(target, (Vec<float>)words);
  store_partial(target, (Vec<float>)words, count);
}

template <class Step>
[[gnu::always_inline]] inline void in_vectors(int64_t count, const Step& step) {
  int64_t i = 0;
  for (; i + kStep <= count; i += kStep) step(i, kStep);
  if (i < count) step(i, count - i);
}

}  // namespace

void widen_bfloat16(const uint16_t* source, float* target, int64_t count) {
  in_vectors(count, [=](int64_t i, int64_t size) __attribute__((always_inline)) {
    const Words words = load_halves(source + i, size) << 16;
    store_words(target + i, words, size);
  });
}

void narrow_to_bfloat16(const float* source, uint16_t* target, int64_t count) {
  in_vectors(count, [=](int64_t i, int64_t size) __attribute__((always_inline)) {
    const Vec<float> values = size == kStep ? load(source + i) : load_partial(source + i, size);
    const auto words = (Words)values;
    const Words rounded = values != values ? words | 0x400000U : words + 0x7fffU + ((words >> 16) & 1U);
    const Halves halves = __builtin_convertvector(rounded >> 16, Halves);
    __builtin_memcpy(target + i, &halves, size * sizeof *target);
  });
}

void make_pairs(const uint16_t* earlier, const uint16_t* later, float* pairs, int64_t count) {
  in_vectors(count, [=](int64_t i, int64_t size) __attribute__((always_inline)) {
    const Words words = load_halves(earlier + i, size) | (later ? load_halves(later + i, size) << 16 : Words{});
    store_words(pairs + i, words, size);
  });
}

}  // namespace sampan::cpu::SAMPAN_ISA

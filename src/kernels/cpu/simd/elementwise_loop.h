#pragma once

// The loop around an elementwise expression on float32 vectors. A bool in memory is a Mask in the expression.

#include "kernels/cpu/elementwise/tile.h"
#include "kernels/cpu/simd/elementwise_functions.h"

namespace sampan::cpu::SAMPAN_ISA {

inline constexpr int kWidth = kLanes<float>;

inline Floats load_lanes(const float* source) { return load(source); }
inline void store_lanes(float* target, Floats values) { store(target, values); }

// GCC converts between bytes and words a lane at a time, hence the intrinsics.
inline Mask load_lanes(const bool* source) {
#if SAMPAN_VECTOR_BYTES == 64 && defined(__AVX512F__)
  return (Mask)_mm512_maskz_cvtepu8_epi32(0xffff, _mm_loadu_si128(reinterpret_cast<const __m128i*>(source))) != 0;
#elif SAMPAN_VECTOR_BYTES == 32 && defined(__AVX2__)
  return (Mask)_mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(source))) != 0;
#else
  static_assert(kWidth == 4);
  int32_t bytes = 0;
  __builtin_memcpy(&bytes, source, sizeof bytes);
  return (splat(bytes) & Mask{0xff, 0xff00, 0xff0000, ~0xffffff}) != 0;
#endif
}

inline void store_lanes(bool* target, Mask mask) {
#if SAMPAN_VECTOR_BYTES == 64 && defined(__AVX512F__)
  _mm_storeu_si128(reinterpret_cast<__m128i*>(target), _mm512_maskz_cvtepi32_epi8(0xffff, (__m512i)(mask & 1)));
#elif SAMPAN_VECTOR_BYTES == 32 && defined(__AVX2__)
  const auto words = (__m256i)(mask & 1);
  const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(target), _mm_packs_epi16(halves, halves));
#else
  const auto pairs = (Vec<uint64_t>)(mask & Mask{1, 1 << 8, 1 << 16, 1 << 24});
  const uint64_t both = pairs[0] | pairs[1];
  const auto bytes = static_cast<uint32_t>(both | (both >> 32));
  __builtin_memcpy(target, &bytes, sizeof bytes);
#endif
}

// Runs shorter than a vector are kept out of line, since every operator has the case.
[[gnu::noinline]] inline Floats load_short(const float* source, int64_t count) { return load_partial(source, count); }
[[gnu::noinline]] inline void store_short(float* target, Floats values, int64_t count) {
  store_partial(target, values, count);
}
[[gnu::noinline]] inline Mask load_short(const bool* source, int64_t count) {
  bool lanes[kWidth] = {};
  __builtin_memcpy(lanes, source, count);
  return load_lanes(lanes);
}
[[gnu::noinline]] inline void store_short(bool* target, Mask mask, int64_t count) {
  bool lanes[kWidth];
  store_lanes(lanes, mask);
  __builtin_memcpy(target, lanes, count);
}

// An input that repeats is read from a vector of copies, at offset zero every time, so one loop serves both kinds.
template <class T>
class Stream {
 public:
  Stream(TileInput input, T* copies) : data_(static_cast<const T*>(input.data)), mask_(input.repeats ? 0 : -1) {
    if (!input.repeats) return;
    const T value = *data_;
    for (int i = 0; i < kWidth; ++i) copies[i] = value;
    data_ = copies;
  }
  auto at(int64_t i) const { return load_lanes(data_ + (i & mask_)); }
  // The last vector of a run, or all of a run that is shorter.
  auto end(int64_t count) const {
    return count >= kWidth || mask_ == 0 ? at(count - kWidth) : load_short(data_, count);
  }

 private:
  const T* data_;
  int64_t mask_;
};

template <class Result, class Expression, class... Inputs>
[[gnu::always_inline]] inline void map(void* out, int64_t count, Expression expression, Stream<Inputs>... inputs) {
  auto* results = static_cast<Result*>(out);
  // The last vector may overlap the one before. It is computed first, since the loop may overwrite its inputs.
  const auto last = expression(inputs.end(count)...);
  if (count < kWidth) return store_short(results, last, count);
  for (int64_t i = 0; i + kWidth < count; i += kWidth) store_lanes(results + i, expression(inputs.at(i)...));
  store_lanes(results + count - kWidth, last);
}

}  // namespace sampan::cpu::SAMPAN_ISA

#pragma once

// The compiler's vector types at the width of the instruction set being built.
//
// Code in this folder takes pointers and sizes, and calls no inline function or template from outside its own
// namespace: the linker keeps one copy of those, and could hand this file's AVX copy to baseline code.

#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace sampan::cpu::SAMPAN_ISA {

inline constexpr int kVectorBytes = SAMPAN_VECTOR_BYTES;
#if SAMPAN_VECTOR_BYTES == 64 || defined(__aarch64__)
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(kVectorBytes)));  // NOLINT(modernize-use-using): GCC needs the typedef
};
template <class T>
using Vec = typename VectorOf<T>::type;
template <class T>
inline constexpr int kLanes = kVectorBytes / static_cast<int>(sizeof(T));

template <class T>
inline Vec<T> splat(T value) {
  return value - Vec<T>{};  // subtracting zero keeps a -0.0, and so folds to a broadcast
}

template <class T>
inline Vec<T> load(const T* source) {
  Vec<T> v;
  __builtin_memcpy(&v, source, sizeof v);
  return v;
}

template <class T>
inline void store(T* target, Vec<T> v) {
  __builtin_memcpy(target, &v, sizeof v);
}

// All bits set in the first `count` lanes of 32 bits.
inline Vec<int32_t> first_lanes(int64_t count) {
  static constexpr int32_t indices[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(indices) < splat(static_cast<int32_t>(count));
}

// Reads `count` <= kLanes<T> elements and no further; the other lanes are zero.
template <class T>
inline Vec<T> load_partial(const T* source, int64_t count) {
  static_assert(sizeof(T) % 4 == 0);
  [[maybe_unused]] const int64_t words = count * static_cast<int64_t>(sizeof(T) / 4);
#if SAMPAN_VECTOR_BYTES == 64 && defined(__AVX512F__)
  return (Vec<T>)_mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << words) - 1), source);
#elif SAMPAN_VECTOR_BYTES == 32
  return (Vec<T>)_mm256_maskload_ps(reinterpret_cast<const float*>(source), (__m256i)first_lanes(words));
#else
  Vec<T> v{};
  for (int i = 0; i < kLanes<T>; ++i) v[i] = i < count ? source[i] : T{};
  return v;
#endif
}

// Writes the first `count` <= kLanes<T> lanes.
template <class T>
inline void store_partial(T* target, Vec<T> v, int64_t count) {
  static_assert(sizeof(T) % 4 == 0);
#if SAMPAN_VECTOR_BYTES == 64 && defined(__AVX512F__)
  _mm512_mask_storeu_ps(target, static_cast<__mmask16>((1U << (count * (sizeof(T) / 4))) - 1), (__m512)v);
#else
  // AVX2's masked store is microcoded on AMD processors, and slower than these pieces.
  T lanes[kLanes<T>];
  store(lanes, v);
  int64_t done = 0;
#pragma GCC unroll 5
  for (int piece = kLanes<T>; piece > 0; piece /= 2) {
    if ((count & piece) != 0) {
      __builtin_memcpy(target + done, lanes + done, piece * sizeof(T));
      done += piece;
    }
  }
#endif
}

inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

}  // namespace sampan::cpu::SAMPAN_ISA

#pragma once

// The files of this folder are the arithmetic that all devices share. The CPU's kernels include them, and NVRTC is
// given their text, so they are C++17 and include no other file of Sampan's.
//
// A type named V is one number, or on the CPU a vector of them; T is always one number. `Math` is a struct with the
// few functions of V that are not operators, which each instruction set has in its own way.

#ifdef __CUDACC_RTC__
#define SAMPAN_FORMULA inline
#else
// NOLINTBEGIN(modernize-deprecated-headers): NVRTC has these names built in, without `std::`
#include <math.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)

// No copy is left for the linker, which could hand one that was built for AVX to baseline code.
#define SAMPAN_FORMULA [[gnu::always_inline]] inline
#endif

namespace sampan::formulas {

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;
template <class T, class... Types>
inline constexpr bool kIsAnyOf = (kSame<T, Types> || ...);
template <class T>
inline constexpr bool kIsFloat = kIsAnyOf<T, float, double>;
template <class T>
inline constexpr bool kIsInteger =
    kIsAnyOf<T, bool, unsigned char, signed char, short, int, long, long long, unsigned long, unsigned long long>;

using Size = long long;
using Word = unsigned;
using Bits = unsigned long long;

template <class To, class From>
SAMPAN_FORMULA To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
SAMPAN_FORMULA T infinity() {
  return same_bits<float>(0x7f800000U);
}

// The upper half of the 128-bit product.
SAMPAN_FORMULA Bits multiply_high(Bits a, Bits b) {
#ifdef __CUDACC_RTC__
  return __umul64hi(a, b);
#else
  return static_cast<Bits>(static_cast<unsigned __int128>(a) * b >> 64);
#endif
}

template <class T>
SAMPAN_FORMULA bool is_probability(T x) {
  return x >= 0 && x <= 1;
}

// The `Math` for one number at a time.
struct OneLane {
  using Ints = int;
  using Words = Word;
  using Floats = float;

  template <class T>
  SAMPAN_FORMULA static T square_root(T x) {
    return sqrt(x);
  }
  template <class T>
  SAMPAN_FORMULA static T exp_of_negative(T x) {
    return exp(x);
  }
  SAMPAN_FORMULA static float to_floats(int x) { return static_cast<float>(x); }
  SAMPAN_FORMULA static Bits multiply_low_halves(Bits a, Word b) { return Bits{static_cast<Word>(a)} * b; }
};

}  // namespace sampan::formulas

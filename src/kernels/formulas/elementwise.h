#pragma once

// Functions that elementwise expressions call on one number, besides C's mathematics. An integer T has 64 bits.

#include "kernels/formulas/reduction.h"

namespace sampan::formulas {

// A NaN in either operand gives NaN.
template <class T>
SAMPAN_FORMULA T max(T a, T b) {
  return Maximum::merge(a, b);
}
template <class T>
SAMPAN_FORMULA T min(T a, T b) {
  return Minimum::merge(a, b);
}

template <class T>
SAMPAN_FORMULA T sigmoid(T x) {
  const T decayed = exp(-fabs(x));
  return (x < 0 ? decayed : T(1)) / (1 + decayed);
}

// The lowest integer wraps to itself.
template <class T>
SAMPAN_FORMULA T negated(T x) {
  return static_cast<T>(0 - static_cast<Bits>(x));
}

template <class T>
SAMPAN_FORMULA T power_by_squaring(T base, Bits exponent) {
  T result = 1;
  for (; exponent != 0; exponent >>= 1, base = Product::merge(base, base)) {
    if ((exponent & 1) != 0) result = Product::merge(result, base);
  }
  return result;
}

// A negative power of an integer is rounded toward zero.
template <class T>
SAMPAN_FORMULA T power(T x, T y) {
  if constexpr (kIsFloat<T>) {
    return y == 2 ? x * x : pow(x, y);
  } else {
    return y < 0 && x != 1 && x != -1 ? 0 : power_by_squaring(x, static_cast<Bits>(y));
  }
}

// Rounds toward zero. A processor would trap on the lowest integer over -1, and on a zero divisor, which the caller of
// any of these three must report.
template <class T>
SAMPAN_FORMULA T truncate_divide(T x, T y) {
  return y == 0 ? 0 : (y == -1 ? negated(x) : x / y);
}

// The remainder has the divisor's sign, and the quotient rounds down, as in Python.
template <class T>
SAMPAN_FORMULA T modulo(T x, T y) {
  T rest;
  if constexpr (kIsFloat<T>) {
    rest = fmod(x, y);
    if (rest == 0) return copysign(T(0), y);
  } else {
    rest = y == 0 || y == -1 ? 0 : x % y;
  }
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

template <class T>
SAMPAN_FORMULA T floor_divide(T x, T y) {
  if constexpr (kIsFloat<T>) {
    if (y == 0) return x / y;
    // Flooring x / y itself is off by one where the division rounds up to a whole number.
    const double rest = fmod(x, y);
    const double quotient = rint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0) ? 1 : 0);
    return quotient == 0 ? copysign(T(0), x / y) : static_cast<T>(quotient);
  } else {
    const T quotient = truncate_divide(x, y);
    return y != -1 && quotient * y != x && (x < 0) != (y < 0) ? quotient - 1 : quotient;
  }
}

// A negative count shifts everything out, as one that is too large does.
template <class T>
SAMPAN_FORMULA T shift_left(T x, T count) {
  return count < 0 || count > 63 ? 0 : static_cast<T>(static_cast<Bits>(x) << count);
}
template <class T>
SAMPAN_FORMULA T shift_right(T x, T count) {
  return x >> (count < 0 || count > 63 ? 63 : count);
}

}  // namespace sampan::formulas

#pragma once

// What an elementwise expression may call besides CUDA's own mathematics. kernels/cpu/elementwise/scalar.h defines the
// meanings.

#include "elements.cuh"

#ifdef __CUDACC_RTC__
namespace sampan::cuda::device {

template <class T>
T max(T a, T b) {
  return a > b || a != a ? a : b;
}
template <class T>
T min(T a, T b) {
  return a < b || a != a ? a : b;
}

inline Size negated(Size x) { return static_cast<Size>(0 - static_cast<Bits>(x)); }

template <class T>
T abs(T x) {
  if constexpr (kIsFloat<T>) {
    return fabs(x);
  } else {
    return x < 0 ? negated(x) : x;
  }
}

template <class T>
T normal_cdf(T x) {
  return T(0.5) * (1 + erf(x * T(0.7071067811865476)));
}

template <class T>
T sigmoid(T x) {
  const T decayed = exp(-abs(x));
  return (x < 0 ? decayed : T(1)) / (1 + decayed);
}

template <class T>
T pow(T x, T y) {
  if constexpr (kIsFloat<T>) {
    return y == 2 ? x * x : ::pow(x, y);
  } else {
    Bits result = y < 0 && x != 1 && x != -1 ? 0 : 1;
    for (Bits base = x, exponent = y; exponent != 0; exponent >>= 1, base *= base) {
      if ((exponent & 1) != 0) result *= base;
    }
    return static_cast<T>(result);
  }
}

// The kernel reports a zero divisor.
inline Size truncate_divide(Size x, Size y) { return y == 0 ? 0 : (y == -1 ? negated(x) : x / y); }

template <class T>
T modulo(T x, T y) {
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
T floor_divide(T x, T y) {
  if constexpr (kIsFloat<T>) {
    if (y == 0) return x / y;
    const double rest = fmod(x, y);
    const double quotient = rint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0) ? 1 : 0);
    return quotient == 0 ? copysign(T(0), x / y) : static_cast<T>(quotient);
  } else {
    const Size quotient = truncate_divide(x, y);
    return y != -1 && quotient * y != x && (x < 0) != (y < 0) ? quotient - 1 : quotient;
  }
}

inline Size common_divisor(Size x, Size y) {
  Bits a = abs(x);
  for (Bits b = abs(y); b != 0;) {
    const Bits rest = a % b;
    a = b;
    b = rest;
  }
  return static_cast<Size>(a);
}

inline Size shift_left(Size x, Size count) {
  return count < 0 || count > 63 ? 0 : static_cast<Size>(static_cast<Bits>(x) << count);
}
inline Size shift_right(Size x, Size count) { return x >> (count < 0 || count > 63 ? 63 : count); }

}  // namespace sampan::cuda::device
#endif

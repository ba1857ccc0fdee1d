#pragma once

// What an elementwise expression may call besides CUDA's own mathematics. kernels/cpu/elementwise/scalar.h has the
// same names.

#include "elements.cuh"
#include "kernels/formulas/elementwise.h"

#ifdef __CUDACC_RTC__
namespace sampan::cuda::device {

using formulas::floor_divide, formulas::modulo, formulas::truncate_divide;
using formulas::max, formulas::min, formulas::shift_left, formulas::shift_right, formulas::sigmoid;

template <class T>
T abs(T x) {
  if constexpr (kIsFloat<T>) {
    return fabs(x);
  } else {
    return x < 0 ? formulas::negated(x) : x;
  }
}

template <class T>
T normal_cdf(T x) {
  if constexpr (kSame<T, double>) {
    return 0.5 * erfc(x * -0.7071067811865476);  // slower, but keeps the lower tail
  } else {
    return 0.5F * (1 + erf(x * 0.70710678F));
  }
}

// A card's own powers and logarithms can fall just short of a whole number, as 3^1 and log2(8) do. A cast or a floor
// would then be off by one, so these three are exact there.
template <class T>
T pow(T x, T y) {
  if constexpr (kIsFloat<T>) {
    if (y == 1) return x;
    if (y > 2 && y <= 53 && y == trunc(y) && x == trunc(x)) {
      const double product = formulas::power_by_squaring<double>(x, static_cast<int>(y));
      if (fabs(product) <= 0x1p53) return static_cast<T>(product);
    }
  }
  return formulas::power(x, y);
}

template <class T>
T whole_if_exact(T logarithm, double base, T x) {
  const T whole = rint(logarithm);
  const bool is_exact = fabs(logarithm - whole) < T(1e-4) &&
                        formulas::power_by_squaring(whole < 0 ? 1 / base : base, static_cast<int>(fabs(whole))) == x;
  return is_exact ? whole : logarithm;
}
template <class T>
T log2(T x) {
  return whole_if_exact(::log2(x), 2, x);
}
template <class T>
T log10(T x) {
  return whole_if_exact(::log10(x), 10, x);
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

}  // namespace sampan::cuda::device
#endif

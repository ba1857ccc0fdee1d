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
  return T(0.5) * (1 + erf(x * T(0.7071067811865476)));
}

template <class T>
T pow(T x, T y) {
  return formulas::power(x, y);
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

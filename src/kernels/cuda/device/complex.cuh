#pragma once

// The arithmetic of complex numbers, which are computed in double precision. Their other functions are left to the CPU.

#include "elements.cuh"

namespace sampan::cuda::device {

using Complex128 = Complex<double>;

inline Complex128 operator-(Complex128 x) { return {-x.real, -x.imaginary}; }
inline Complex128 operator+(Complex128 x, Complex128 y) { return {x.real + y.real, x.imaginary + y.imaginary}; }
inline Complex128 operator-(Complex128 x, Complex128 y) { return {x.real - y.real, x.imaginary - y.imaginary}; }
inline Complex128 operator*(Complex128 x, Complex128 y) {
  return {x.real * y.real - x.imaginary * y.imaginary, x.real * y.imaginary + x.imaginary * y.real};
}

// Smith's method (1962), which does not square the divisor.
inline Complex128 operator/(Complex128 x, Complex128 y) {
  if (y.imaginary == 0) return {x.real / y.real, x.imaginary / y.real};
  if (fabs(y.real) < fabs(y.imaginary)) {
    x = {x.imaginary, -x.real};
    y = {y.imaginary, -y.real};
  }
  const double ratio = y.imaginary / y.real;
  const double scale = y.real + y.imaginary * ratio;
  return {(x.real + x.imaginary * ratio) / scale, (x.imaginary - x.real * ratio) / scale};
}

inline bool operator==(Complex128 x, Complex128 y) { return x.real == y.real && x.imaginary == y.imaginary; }
inline bool operator!=(Complex128 x, Complex128 y) { return !(x == y); }
inline bool precedes(Complex128 x, Complex128 y) {
  return x.real < y.real || (x.real == y.real && x.imaginary < y.imaginary);
}

inline double real(Complex128 x) { return x.real; }
inline double imag(Complex128 x) { return x.imaginary; }
inline double abs(Complex128 x) { return hypot(x.real, x.imaginary); }
inline double arg(Complex128 x) { return atan2(x.imaginary, x.real); }
inline Complex128 conj(Complex128 x) { return {x.real, -x.imaginary}; }

}  // namespace sampan::cuda::device

#pragma once

// What an elementwise expression may call on one bool, int64, double or complex number, and the loop around it.
// Files that use this are built with -fwrapv, so integer arithmetic wraps.

#include <cmath>
#include <complex>
#include <cstring>
#include <numeric>
#include <type_traits>

#include "kernels/cpu/elementwise/tile.h"
#include "sampan/core/error.h"

namespace sampan::cpu::scalar {

using Complex = std::complex<double>;

// NOLINTBEGIN(misc-unused-using-decls): the generated expressions use them
using std::abs, std::arg, std::conj, std::copysign, std::imag, std::real, std::signbit, std::sqrt;
using std::acos, std::asin, std::atan, std::atan2, std::cos, std::hypot, std::sin, std::tan;
using std::acosh, std::asinh, std::atanh, std::cosh, std::sinh, std::tanh;
using std::ceil, std::floor, std::rint, std::trunc;
using std::erf, std::exp, std::expm1, std::log, std::log10, std::log1p, std::log2, std::logb;
// NOLINTEND(misc-unused-using-decls)

// A NaN in either operand gives NaN.
template <class T>
T max(T a, T b) {
  return a > b || a != a ? a : b;
}
template <class T>
T min(T a, T b) {
  return a < b || a != a ? a : b;
}

inline double normal_cdf(double x) { return 0.5 * std::erfc(x * -0.7071067811865476); }

inline double sigmoid(double x) {
  const double decayed = exp(-abs(x));
  return (x < 0 ? decayed : 1) / (1 + decayed);
}
inline Complex sigmoid(Complex x) { return 1.0 / (1.0 + exp(-x)); }

inline Complex expm1(Complex x) {
  const double half_sine = sin(x.imag() / 2);
  return {expm1(x.real()) * cos(x.imag()) - 2 * half_sine * half_sine, exp(x.real()) * sin(x.imag())};
}

inline Complex log1p(Complex x) {
  if (abs(x) > 0.5) return log(1.0 + x);
  return {log1p(x.real() * (2 + x.real()) + x.imag() * x.imag()) / 2, atan2(x.imag(), 1 + x.real())};
}

// Complex numbers are ordered by real part, then by imaginary part.
inline bool precedes(Complex a, Complex b) {
  return a.real() < b.real() || (a.real() == b.real() && a.imag() < b.imag());
}

template <class T>
T power_by_squaring(T base, uint64_t exponent) {
  T result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

inline double pow(double x, double y) { return y == 2 ? x * x : std::pow(x, y); }
// A negative power is rounded toward zero.
inline int64_t pow(int64_t x, int64_t y) {
  return y < 0 && x != 1 && x != -1 ? 0 : power_by_squaring(x, static_cast<uint64_t>(y));
}
// Small whole powers are multiplied out, which is exact where the route through the logarithm is not.
inline Complex pow(Complex x, Complex y) {
  if (y.imag() != 0 || y.real() != trunc(y.real()) || abs(y.real()) > 64) return std::pow(x, y);
  const Complex power = power_by_squaring(x, static_cast<uint64_t>(abs(y.real())));
  return y.real() < 0 ? 1.0 / power : power;
}

// Rounds toward zero. The processor would trap on a zero divisor, and on the lowest integer over -1.
inline int64_t truncate_divide(int64_t x, int64_t y) {
  check(y != 0, ErrorKind::zero_division, "integer division by zero.");
  return y == -1 ? -x : x / y;
}

// The remainder has the divisor's sign, and the quotient rounds down, as in Python.
inline int64_t modulo(int64_t x, int64_t y) {
  const int64_t rest = x - truncate_divide(x, y) * y;
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}
inline int64_t floor_divide(int64_t x, int64_t y) {
  const int64_t quotient = truncate_divide(x, y);
  return quotient * y != x && (x < 0) != (y < 0) ? quotient - 1 : quotient;
}
inline double modulo(double x, double y) {
  const double rest = std::fmod(x, y);
  if (rest == 0) return copysign(0.0, y);
  return (rest < 0) != (y < 0) ? rest + y : rest;
}
inline double floor_divide(double x, double y) {
  if (y == 0) return x / y;
  // Flooring x / y itself is off by one where the division rounds up to a whole number.
  const double rest = std::fmod(x, y);
  const double quotient = rint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0) ? 1 : 0);
  return quotient == 0 ? copysign(0.0, x / y) : quotient;
}

inline int64_t common_divisor(int64_t x, int64_t y) {
  const auto magnitude = [](int64_t value) { return static_cast<uint64_t>(value < 0 ? -value : value); };
  return static_cast<int64_t>(std::gcd(magnitude(x), magnitude(y)));
}

// A negative count shifts everything out, as one that is too large does.
inline int64_t shift_left(int64_t x, int64_t count) { return count < 0 || count > 63 ? 0 : x << count; }
inline int64_t shift_right(int64_t x, int64_t count) { return x >> (count < 0 || count > 63 ? 63 : count); }

template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class T>
class Stream {
 public:
  explicit Stream(TileInput input) : data_(static_cast<const T*>(input.data)), mask_(input.repeats ? 0 : -1) {}
  T operator[](int64_t i) const { return data_[i & mask_]; }
  bool repeats() const { return mask_ == 0; }
  // Only for a stream that does not repeat. GCC vectorises loads of bytes, but not of bools.
  auto consecutive(int64_t i) const { return reinterpret_cast<const Stored<T>*>(data_)[i]; }

 private:
  const T* data_;
  int64_t mask_;
};

template <class Result, class Expression, class... Inputs>
[[gnu::always_inline]] inline void map(void* out, int64_t count, Expression expression, Stream<Inputs>... inputs) {
  for (int64_t i = 0; i < count; ++i) static_cast<Result*>(out)[i] = static_cast<Result>(expression(inputs[i]...));
}

// The same in blocks that the compiler vectorises. Only the simplest expressions repay the extra code.
template <class Result, class Expression, class... Inputs>
[[gnu::always_inline]] inline void map_blocks(void* out, int64_t count, Expression expression,
                                              Stream<Inputs>... inputs) {
  constexpr int64_t kBlock = 32 / sizeof(Result);
  auto* results = static_cast<Result*>(out);
  int64_t i = 0;
  for (const bool consecutive = (!inputs.repeats() && ...); consecutive && i + kBlock <= count; i += kBlock) {
    Stored<Result> block[kBlock];
#pragma GCC unroll 4
    for (int64_t j = 0; j < kBlock; ++j)
      block[j] = static_cast<Stored<Result>>(expression(inputs.consecutive(i + j)...));
    std::memcpy(results + i, block, sizeof block);
  }
  for (; i < count; ++i) results[i] = static_cast<Result>(expression(inputs[i]...));
}

}  // namespace sampan::cpu::scalar

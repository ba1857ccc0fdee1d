#pragma once

// What an elementwise expression may call on one bool, int64, double or complex number, and the loop around it.
// Files that use this are built with -fwrapv, so integer arithmetic wraps.

#include <cmath>
#include <complex>
#include <cstring>
#include <numeric>
#include <type_traits>

#include "kernels/cpu/elementwise/tile.h"
#include "kernels/formulas/elementwise.h"
#include "sampan/core/error.h"

namespace sampan::cpu::scalar {

using Complex = std::complex<double>;

// NOLINTBEGIN(misc-unused-using-decls): the generated expressions use them
using formulas::floor_divide, formulas::modulo;
using formulas::max, formulas::min, formulas::shift_left, formulas::shift_right, formulas::sigmoid;
using std::abs, std::arg, std::conj, std::copysign, std::imag, std::real, std::signbit, std::sqrt;
using std::acos, std::asin, std::atan, std::atan2, std::cos, std::hypot, std::sin, std::tan;
using std::acosh, std::asinh, std::atanh, std::cosh, std::sinh, std::tanh;
using std::ceil, std::floor, std::rint, std::trunc;
using std::erf, std::exp, std::expm1, std::log, std::log10, std::log1p, std::log2, std::logb;
// NOLINTEND(misc-unused-using-decls)

inline double normal_cdf(double x) { return 0.5 * std::erfc(x * -0.7071067811865476); }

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

inline double pow(double x, double y) { return formulas::power(x, y); }
inline int64_t pow(int64_t x, int64_t y) { return formulas::power(x, y); }
// Small whole powers are multiplied out, which is exact where the route through the logarithm is not.
inline Complex pow(Complex x, Complex y) {
  if (y.imag() != 0 || y.real() != trunc(y.real()) || abs(y.real()) > 64) return std::pow(x, y);
  const Complex power = formulas::power_by_squaring(x, static_cast<uint64_t>(abs(y.real())));
  return y.real() < 0 ? 1.0 / power : power;
}

inline int64_t checked_divisor(int64_t y) {
  check(y != 0, ErrorKind::zero_division, "integer division by zero.");
  return y;
}
inline int64_t truncate_divide(int64_t x, int64_t y) { return formulas::truncate_divide(x, checked_divisor(y)); }
inline int64_t modulo(int64_t x, int64_t y) { return formulas::modulo(x, checked_divisor(y)); }
inline int64_t floor_divide(int64_t x, int64_t y) { return formulas::floor_divide(x, checked_divisor(y)); }

inline int64_t common_divisor(int64_t x, int64_t y) {
  const auto magnitude = [](int64_t value) { return static_cast<uint64_t>(value < 0 ? -value : value); };
  return static_cast<int64_t>(std::gcd(magnitude(x), magnitude(y)));
}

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

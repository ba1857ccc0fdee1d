#pragma once

// The C++ type of each dtype. Apart from dtype.h because <complex> is slow to compile.

#include <bit>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "sampan/core/dtype.h"

namespace sampan {

// IEEE binary16. Conversions round to nearest, ties to even.
struct Float16 {
  uint16_t bits;

  Float16() = default;
  explicit Float16(float value) {
    const uint32_t word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7fffffffU;
    uint32_t half = 0;
    if (magnitude >= 0x47800000U) {  // 2^16 and above
      half = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    } else if (magnitude < 0x38800000U) {  // below 2^-14: adding 0.5 aligns and rounds the subnormal's bits
      half = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    } else {
      half = (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    }
    bits = static_cast<uint16_t>(half | ((word >> 16) & 0x8000U));
  }
  explicit operator float() const {
    const uint32_t magnitude = bits & 0x7fffU;
    uint32_t word = (magnitude << 13) + (112U << 23);
    if (magnitude >= 0x7c00U) word |= 0x7f800000U;
    if (magnitude < 0x400U) word = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(word | ((bits & 0x8000U) << 16));
  }
};

// The upper half of a float32. Conversions round to nearest, ties to even.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const uint32_t word = std::bit_cast<uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<uint16_t>(is_nan ? (word >> 16) | 0x40U : (word + 0x7fffU + ((word >> 16) & 1U)) >> 16);
  }
  explicit operator float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }
};

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;
template <class T>
inline constexpr bool kIsComplex = std::is_same_v<T, Complex64> || std::is_same_v<T, Complex128>;

// Converts one element as `astype` does: integers wrap, and a complex number loses its imaginary part.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From(0);
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return To(value);
  } else if constexpr (kIsComplex<From>) {
    return convert<To>(value.real());
  } else if constexpr (kIsComplex<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    // C++ leaves a value out of range undefined; this gives what x86 gives, on every processor.
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr auto lowest = static_cast<Wide>(uint64_t{1} << (8 * sizeof(Wide) - 1));
    const bool fits = value >= static_cast<From>(lowest) && value < -static_cast<From>(lowest);
    return static_cast<To>(fits ? static_cast<Wide>(value) : lowest);
  } else {
    return static_cast<To>(value);
  }
}

// Calls `body.template operator()<T>()` with the element type of `dtype`.
template <class Body>
decltype(auto) visit_dtype(DType dtype, Body&& body) {
  switch (dtype) {
    case DType::boolean: return body.template operator()<bool>();
    case DType::uint8: return body.template operator()<uint8_t>();
    case DType::int8: return body.template operator()<int8_t>();
    case DType::int16: return body.template operator()<int16_t>();
    case DType::int32: return body.template operator()<int32_t>();
    case DType::int64: return body.template operator()<int64_t>();
    case DType::float16: return body.template operator()<Float16>();
    case DType::bfloat16: return body.template operator()<BFloat16>();
    case DType::float32: return body.template operator()<float>();
    case DType::float64: return body.template operator()<double>();
    case DType::complex64: return body.template operator()<Complex64>();
    case DType::complex128: break;
  }
  return body.template operator()<Complex128>();
}

}  // namespace sampan

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sampan {

enum class DType : uint8_t {
  boolean,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};
inline constexpr int kDTypeCount = 12;

constexpr int64_t item_size(DType dtype) {
  constexpr int8_t sizes[kDTypeCount] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<int>(dtype)];
}

constexpr bool is_integer(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::int64; }
constexpr bool is_floating(DType dtype) { return dtype >= DType::float16 && dtype <= DType::float64; }
constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }
constexpr bool is_complex(DType dtype) { return dtype >= DType::complex64; }
// Floating or complex: the dtypes that have gradients.
constexpr bool is_inexact(DType dtype) { return dtype >= DType::float16; }

// The dtype of a complex number's parts; any other dtype is its own.
constexpr DType real_dtype(DType dtype) {
  if (dtype == DType::complex64) return DType::float32;
  return dtype == DType::complex128 ? DType::float64 : dtype;
}

// Paddle's spelling: "bool", "float32", ...
std::string to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);

// The dtype of a Python float that meets no other floating value.
DType default_dtype();
void set_default_dtype(DType dtype);

}  // namespace sampan

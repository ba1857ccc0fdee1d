#include "sampan/core/dtype.h"

#include <atomic>

#include "sampan/core/error.h"

namespace sampan {
namespace {

constexpr const char* kNames[kDTypeCount] = {"bool",    "uint8",    "int8",    "int16",   "int32",     "int64",
                                             "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};

std::atomic<DType> default_floating{DType::float32};

}  // namespace

std::string to_string(DType dtype) { return kNames[static_cast<int>(dtype)]; }

std::optional<DType> parse_dtype(std::string_view name) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (name == kNames[i]) return static_cast<DType>(i);
  }
  return std::nullopt;
}

DType default_dtype() { return default_floating.load(std::memory_order_relaxed); }

void set_default_dtype(DType dtype) {
  check(is_floating(dtype), ErrorKind::type,
        "the default dtype must be float16, bfloat16, float32 or float64, but {} was given.", dtype);
  default_floating.store(dtype, std::memory_order_relaxed);
}

}  // namespace sampan

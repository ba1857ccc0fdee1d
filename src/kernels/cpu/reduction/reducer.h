#pragma once

#include <cstdint>

#include "kernels/cpu/isa.h"

namespace sampan::cpu {

// The two loops of one reduction in one element type. No count is zero.
struct Reducer {
  // Reduces each of `count` consecutive rows of `length` elements to one.
  void (*rows)(const void* x, int64_t count, int64_t length, void* out);
  // Reduces `count` rows of `width` elements, which start `stride` elements apart, to one row.
  void (*columns)(const void* x, int64_t count, int64_t stride, int64_t width, void* out);
};

// For float32.
SAMPAN_PER_ISA(extern const Reducer kFloatSum; extern const Reducer kFloatMax; extern const Reducer kFloatMin;)

// The index of the first element that is NaN or equals `value`. There must be one.
SAMPAN_PER_ISA(int64_t find_value(const float* x, int64_t length, float value);)

}  // namespace sampan::cpu

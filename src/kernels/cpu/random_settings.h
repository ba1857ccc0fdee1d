#pragma once

// A random operator's numbers, checked and in the form in which every device uses them.

#include <cstdint>

#include "sampan/core/dtype.h"

namespace sampan::cpu {

// A sample is start + u * span for a u in [0, 1), and at most `top`.
struct UniformRange {
  double start;
  double span;
  double top;
};
UniformRange uniform_range(double low, double high, DType dtype);

// How many integers there are from `first` up to `end`.
uint64_t integer_range(int64_t first, int64_t end, DType dtype);

// An element whose word is at least `threshold` is kept, times `scale`.
struct DropoutRule {
  uint64_t threshold;
  double scale;
};
DropoutRule dropout_rule(double chance, bool upscale);

}  // namespace sampan::cpu

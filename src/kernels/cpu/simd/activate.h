#pragma once

#include "kernels/cpu/packed/loops.h"
#include "kernels/cpu/simd/vector_math.h"

namespace sampan::cpu::SAMPAN_ISA {

// The steps of `finish` after its addend. Each is its operator's expression, so that no bit differs.
template <int Count>
[[gnu::always_inline]] inline void activate(Vec<float> (&sums)[Count], const Finish& finish) {
  if (finish.activation == Activation::relu) {
#pragma GCC unroll 24
    for (Vec<float>& x : sums) x = x <= 0 ? 0 : x;
  } else if (finish.activation == Activation::hardswish) {
#pragma GCC unroll 24
    for (Vec<float>& x : sums) x = x <= -3 ? 0 : (x >= 3 ? x : x * (x + 3) * (1.0F / 6));
  } else if (finish.activation == Activation::hardtanh) {
#pragma GCC unroll 24
    for (Vec<float>& x : sums) {
      x = finish.low >= x ? finish.low : x;
      x = finish.high <= x ? finish.high : x;
    }
  }
  if (finish.scales) {
#pragma GCC unroll 24
    for (Vec<float>& x : sums) x = x * finish.factor + finish.shift;
  }
}

}  // namespace sampan::cpu::SAMPAN_ISA

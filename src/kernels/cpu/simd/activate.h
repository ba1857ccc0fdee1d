#pragma once

#include "kernels/cpu/packed/loops.h"
#include "kernels/cpu/simd/vector_math.h"

namespace sampan::cpu::SAMPAN_ISA {

// Also takes the line from any other core that has it, which a store would otherwise wait for. Compilers only use this
// instruction when told to, though processors that lack it ignore it.
[[gnu::always_inline]] inline void prefetch_to_write(float* target) {
#ifdef __x86_64__
  asm volatile("prefetchw %0" : : "m"(*target));
#else
  __builtin_prefetch(target, 1);
#endif
}

// The steps of `finish` after its addend. Each is its operator's expression, so that no bit differs.
template <int Count>
[[gnu::always_inline]] inline void activate(Vec<float> (&sums)[Count], const Finish& finish) {
  if (finish.activation == Activation::relu) {
#pragma GCC unroll 24
    for (Vec<float>& x : sums) x = x <= 0 ? 0 : x;
  } else if (finish.activation == Activation::hardswish) {
    Vec<float> low = splat(-3.0F);
    Vec<float> one = splat(1.0F);
#ifdef __x86_64__
    asm("" : "+v"(low), "+v"(one));  // beside a constant, GCC compares and blends instead of taking the extreme
#endif
#pragma GCC unroll 24
    for (Vec<float>& x : sums) {
      x = low > x ? low : x;
      const Vec<float> share = (x + 3) * (1.0F / 6);
      x *= share < one ? share : one;
    }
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

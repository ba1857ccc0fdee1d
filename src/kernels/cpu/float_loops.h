#pragma once

// A family's inner loops as a table, `Loops<T>`, written once over the element type. The float32 table is built for
// each instruction set and the float64 one for the baseline alone. simd/vector_loop.h has the macro that defines them.

#include "kernels/cpu/isa.h"

#define SAMPAN_DECLARE_LOOPS(Loops)                       \
  SAMPAN_PER_ISA(extern const Loops<float> k##Loops##32;) \
  namespace baseline {                                    \
  extern const Loops<double> k##Loops##64;                \
  }

// Calls `body(loops)` with the table for `dtype`, which is float32 or float64.
#define SAMPAN_WITH_LOOPS(Loops, dtype, ...)                                           \
  [&](const auto& body) {                                                              \
    if ((dtype) == ::sampan::DType::float32) return body(SAMPAN_SELECT(k##Loops##32)); \
    return body(::sampan::cpu::baseline::k##Loops##64);                                \
  }(__VA_ARGS__)

#pragma once

// Loops over consecutive bfloat16 values, which are given by their bits.
//
// A *pair* is two of them that are neighbours along the depth of a product, the earlier in the low half of 32 bits. It
// is typed as a float so that it can be packed as one, and is never computed with as one.

#include <cstdint>

#include "kernels/cpu/isa.h"

namespace sampan::cpu {

SAMPAN_PER_ISA(void widen_bfloat16(const uint16_t* source, float* target, int64_t count);

               // Rounds as `BFloat16` does.
               void narrow_to_bfloat16(const float* source, uint16_t* target, int64_t count);

               // A null `later` stands for zeros.
               void make_pairs(const uint16_t* earlier, const uint16_t* later, float* pairs, int64_t count);)

}  // namespace sampan::cpu

#pragma once

// The loops that make Philox's words, and float32 samples of them.

#include <cstdint>

#include "kernels/cpu/isa.h"
#include "kernels/formulas/random.h"

namespace sampan::cpu {

using formulas::kPhiloxGroupBlocks, formulas::kPhiloxGroupWords;

SAMPAN_PER_ISA(
    // `seed` is the key. Block b has the counter (first_block + b, offset), low words first.
    void philox_groups(uint64_t seed, uint64_t offset, uint64_t first_block, int64_t groups, uint32_t* words);

    // These two read and write whole groups. A uniform sample is low + u * span for a u in [0, 1), and at most `top`.
    void uniform_floats(const uint32_t* words, int64_t groups, float low, float span, float top, float* out);
    void normal_floats(const uint32_t* words, int64_t groups, float mean, float stddev, float* out);

    // x * scale where the word is at least `threshold`, else zero. `out` may be `x`.
    void dropout_floats(const uint32_t* words, int64_t count, uint32_t threshold, float scale, const float* x,
                        float* out);)

}  // namespace sampan::cpu

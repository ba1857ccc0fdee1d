#pragma once

// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011), and the
// float32 loops that turn its words into samples.

#include <cstdint>

#include "kernels/cpu/isa.h"

namespace sampan::cpu {

// A stream is made a group of 16 blocks at a time: words 0 and 1 of each block, then words 2 and 3 of each. That order
// needs no shuffle at any vector width, so every instruction set gives the same stream.
inline constexpr int64_t kPhiloxGroupBlocks = 16;
inline constexpr int64_t kPhiloxGroupWords = 4 * kPhiloxGroupBlocks;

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

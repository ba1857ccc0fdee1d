#include "kernels/cpu/philox.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "kernels/each_isa.h"

namespace sampan::cpu {
namespace {

using Block = std::array<uint32_t, 4>;

uint64_t joined(uint32_t low, uint32_t high) { return low | uint64_t{high} << 32; }

// Puts the counter in every place of two groups, so that each lane and each carry is tried.
void expect_answer(Block counter, std::array<uint32_t, 2> key, Block answer) {
  on_each_isa([&] {
    for (int64_t place = 0; place < 2 * kPhiloxGroupBlocks; ++place) {
      uint32_t words[2 * kPhiloxGroupWords];
      SAMPAN_SELECT(philox_groups)
      (joined(key[0], key[1]), joined(counter[2], counter[3]), joined(counter[0], counter[1]) - place, 2, words);
      const uint32_t* low = words + place / kPhiloxGroupBlocks * kPhiloxGroupWords + place % kPhiloxGroupBlocks * 2;
      const uint32_t* high = low + kPhiloxGroupWords / 2;
      EXPECT_EQ((Block{low[0], low[1], high[0], high[1]}), answer) << "block " << place;
    }
  });
}

// The known-answer vectors for philox4x32 with 10 rounds that come with the authors' Random123 library.
TEST(Philox, GivesThePublishedAnswers) {
  expect_answer({0, 0, 0, 0}, {0, 0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  expect_answer({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  expect_answer({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0},
                {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST(Philox, NormalSamplesLieOnTheirCircle) {
  constexpr int64_t kHalf = kPhiloxGroupWords / 2;
  on_each_isa([] {
    uint32_t words[kPhiloxGroupWords];
    SAMPAN_SELECT(philox_groups)(1, 2, 3, 1, words);
    words[0] = 0;  // the two ends of the logarithm's domain
    words[1] = ~0U;
    float samples[kPhiloxGroupWords];
    SAMPAN_SELECT(normal_floats)(words, 1, 0, 1, samples);
    for (int64_t i = 0; i < kHalf; ++i) {
      const double u = ((words[i] >> 1) + 0.5) * 0x1p-31;
      const double radius = std::hypot(samples[i], samples[kHalf + i]);
      EXPECT_NEAR(radius * radius, -2 * std::log(u), 2e-5) << "sample " << i;
    }
  });
}

}  // namespace
}  // namespace sampan::cpu

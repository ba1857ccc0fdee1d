#include "runtime/arena_layout.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace sampan::runtime {
namespace {

size_t lay_out(std::vector<LiveRange>& ranges) {
  std::vector<LiveRange*> pointers;
  for (LiveRange& range : ranges) pointers.push_back(&range);
  return lay_out_arena(pointers);
}

TEST(ArenaLayout, RangesThatAreLiveTogetherStayApart) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  std::vector<LiveRange> ranges;
  for (size_t step = 0; step < 300; ++step) ranges.push_back({random() % 5000, step / 2, step / 2 + random() % 9});
  const size_t size = lay_out(ranges);
  for (const LiveRange& a : ranges) {
    EXPECT_LE(a.offset + a.bytes, size);
    for (const LiveRange* b = ranges.data(); b != &a; ++b) {
      const bool together = b->last >= a.first && a.bytes > 0 && b->bytes > 0;
      EXPECT_FALSE(together && a.offset < b->offset + b->bytes && b->offset < a.offset + a.bytes);
    }
  }
}

TEST(ArenaLayout, AChainNeedsRoomForTwoLinks) {
  std::vector<LiveRange> ranges;
  for (size_t step = 0; step < 50; ++step) ranges.push_back({4096, step, step + 1});
  EXPECT_EQ(lay_out(ranges), 2 * 4096U);
}

}  // namespace
}  // namespace sampan::runtime

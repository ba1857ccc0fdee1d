#include "sampan/core/allocator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <thread>
#include <vector>

#include "sampan/core/error.h"

namespace sampan {
namespace {

TEST(Allocator, GivesAlignedBlocksOfAtLeastTheSizeAsked) {
  Allocator& allocator = allocator_for({});
  for (size_t bytes = 0; bytes < (8U << 20); bytes = bytes * 9 / 8 + 1) {
    const size_t before = allocator.statistics().live_bytes;
    void* block = allocator.allocate(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % Allocator::kAlignment, 0U);
    const size_t held = allocator.statistics().live_bytes - before;
    EXPECT_GE(held, bytes);
    EXPECT_LE(held, bytes + bytes / 4 + Allocator::kAlignment);
    std::memset(block, 1, bytes);
    allocator.deallocate(block, bytes);
  }
}

TEST(Allocator, ReusesAFreedBlock) {
  Allocator& allocator = allocator_for({});
  void* first = allocator.allocate(100000);
  allocator.deallocate(first, 100000);
  void* second = allocator.allocate(99000);
  EXPECT_EQ(first, second);
  allocator.deallocate(second, 99000);
}

TEST(Allocator, BoundsItsCacheOverManySizes) {
  Allocator& allocator = allocator_for({});
  for (size_t bytes = 1 << 20; bytes < (200U << 20); bytes += bytes / 5) {
    allocator.deallocate(allocator.allocate(bytes), bytes);
    const Allocator::Statistics statistics = allocator.statistics();
    EXPECT_LE(statistics.cached_bytes, statistics.peak_live_bytes * 3 / 2 + (16U << 20));
  }
  allocator.trim();
  EXPECT_EQ(allocator.statistics().cached_bytes, 0U);
}

TEST(Allocator, NeverGivesTwoThreadsOneBlock) {
  std::vector<std::jthread> threads;
  for (int mark = 0; mark < 4; ++mark) {
    threads.emplace_back([mark] {
      for (int round = 0; round < 500; ++round) {
        const int count = 1 << (round % 13);
        const Scratch<int> block(count);
        std::fill_n(block.data(), count, mark);
        if (round % 100 == 0) allocator_for({}).trim();
        std::this_thread::yield();
        ASSERT_EQ(std::count(block.data(), block.data() + count, mark), count);
      }
    });
  }
}

TEST(Allocator, RefusesWhatCannotBeHad) {
  try {
    allocator_for({}).allocate(size_t{1} << 60);
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::out_of_memory);
  }
}

}  // namespace
}  // namespace sampan

#include "sampan/core/allocator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <random>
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
  void* first = allocator.allocate(25000);
  allocator.deallocate(first, 25000);
  void* second = allocator.allocate(24900);
  EXPECT_EQ(first, second);
  allocator.deallocate(second, 24900);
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

TEST(Allocator, ServesOneSizeFromWhatOthersFreed) {
  constexpr int64_t kMiB = 1 << 20;
  allocator_for({}).trim();
  const char* start = nullptr;
  {
    const Scratch<char> whole(8 * kMiB);
    start = whole.data();
  }
  {
    const Scratch<char> first(3 * kMiB);
    const Scratch<char> second(kMiB);
    const Scratch<char> third(4 * kMiB);
    EXPECT_EQ(allocator_for({}).statistics().cached_bytes, 0U);
  }
  EXPECT_EQ(Scratch<char>(8 * kMiB).data(), start);
}

TEST(Allocator, DoesNotKeepAGapThatWasOutgrown) {
  constexpr int64_t kMiB = 1 << 20;
  allocator_for({}).trim();
  std::optional<Scratch<char>> arena(std::in_place, 8 * kMiB);
  const Scratch<char> after(kMiB);
  arena.reset();
  const Scratch<char> intruder(kMiB);
  arena.emplace(8 * kMiB);
  EXPECT_EQ(allocator_for({}).statistics().cached_bytes, 0U);
}

TEST(Allocator, KeepsLiveBlocksApartThroughRandomUse) {
  std::mt19937 random(0);
  std::vector<std::optional<Scratch<int>>> blocks(24);
  std::vector<int64_t> counts(blocks.size());
  for (int round = 0; round < 1500; ++round) {
    const auto mark = static_cast<int>(random() % blocks.size());
    if (blocks[mark]) {
      ASSERT_EQ(std::count(blocks[mark]->data(), blocks[mark]->data() + counts[mark], mark), counts[mark]);
    }
    counts[mark] = static_cast<int64_t>(random() % 100000);
    std::fill_n(blocks[mark].emplace(counts[mark]).data(), counts[mark], mark);
    if (round % 200 == 0) allocator_for({}).trim();
  }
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

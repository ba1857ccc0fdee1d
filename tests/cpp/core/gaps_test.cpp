#include "core/gaps.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace sampan {
namespace {

// The longest runs of free places, as (size, start) in rising order.
std::vector<std::pair<size_t, size_t>> runs_of(const std::vector<bool>& is_free) {
  std::vector<std::pair<size_t, size_t>> runs;
  for (size_t i = 0; i < is_free.size(); ++i) {
    if (is_free[i] && (i == 0 || !is_free[i - 1])) runs.emplace_back(0, i);
    if (is_free[i]) ++runs.back().first;
  }
  std::ranges::sort(runs);
  return runs;
}

TEST(Gaps, AgreeWithAFlagForEachPlace) {
  std::mt19937 random(0);
  std::vector<bool> is_free(64);
  const auto mark = [&](size_t start, size_t size, bool value) {
    for (size_t i = start; i < start + size; ++i) is_free[i] = value;
  };
  Gaps<size_t> gaps;
  for (int round = 0; round < 3000; ++round) {
    const auto runs = runs_of(is_free);
    ASSERT_EQ(gaps.total_size(), static_cast<size_t>(std::count(is_free.begin(), is_free.end(), true)));
    ASSERT_EQ(gaps.smallest().size, runs.empty() ? 0 : runs.front().first);
    ASSERT_EQ(gaps.largest().size, runs.empty() ? 0 : runs.back().first);
    for (const auto& [size, start] : runs) ASSERT_EQ(gaps.ending_at(start + size).start, start);

    const size_t size = 1 + random() % 4;
    if (round % 4 != 0) {
      const size_t start = random() % (is_free.size() - size);
      bool is_taken = true;
      for (size_t i = start; i < start + size; ++i) is_taken = is_taken && !is_free[i];
      if (!is_taken) continue;
      gaps.add(start, size);
      mark(start, size, true);
    } else if (const auto best = std::ranges::lower_bound(runs, std::pair(size, size_t{0})); best != runs.end()) {
      ASSERT_EQ(gaps.take(size), best->second);
      mark(best->second, size, false);
    } else {
      ASSERT_EQ(gaps.take(size), std::nullopt);
    }
  }
}

TEST(Gaps, AStretchThatCannotBeRecordedChangesNothing) {
  Gaps<size_t> gaps(std::pmr::null_memory_resource());
  EXPECT_THROW(gaps.add(8, 4), std::bad_alloc);
  EXPECT_EQ(gaps.total_size(), 0U);
  EXPECT_EQ(gaps.take(1), std::nullopt);
}

}  // namespace
}  // namespace sampan

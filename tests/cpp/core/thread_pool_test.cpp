#include "sampan/core/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "sampan/core/context.h"
#include "sampan/core/error.h"

namespace sampan {
namespace {

int sum_of_indices(int count) {
  std::atomic<int> sum{0};
  run_tasks(count, [&](int i) { sum += i; });
  return sum;
}

TEST(ThreadPool, ParallelForVisitsEachItemOnce) {
  for (const int64_t count : {0, 1, 7, 1000}) {
    std::vector<int> visits(count);
    Context{{}, 3}.parallel_for(count, 2, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) ++visits[i];
    });
    EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), count);
  }
}

TEST(ThreadPool, AnExceptionReachesTheCallerAndThePoolGoesOn) {
  for (const int failing : {0, 1}) {
    EXPECT_THROW(run_tasks(2, [&](int i) { check(i != failing, "task {} failed.", i); }), Error);
    EXPECT_EQ(sum_of_indices(5), 10);
  }
}

TEST(ThreadPool, CallsMayNestOrComeFromManyThreads) {
  std::atomic<int> total{0};
  {
    std::vector<std::jthread> callers;
    for (int i = 0; i < 4; ++i) {
      callers.emplace_back([&] {
        for (int round = 0; round < 100; ++round) run_tasks(2, [&](int) { total += sum_of_indices(3); });
      });
    }
  }
  EXPECT_EQ(total, 4 * 100 * 2 * 3);
}

TEST(ThreadPool, WorksInAForkedChild) {
  sum_of_indices(4);
  const pid_t child = fork();
  if (child == 0) _exit(sum_of_indices(4));
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 6);
}

}  // namespace
}  // namespace sampan

#pragma once

#include <cstdint>

#include "sampan/core/device.h"
#include "sampan/core/function_ref.h"
#include "sampan/core/thread_pool.h"

namespace sampan {

// What a kernel is told about where it runs.
struct Context {
  Device device;
  int threads = thread_count();

  // Into how many parts to cut `count` items so that each has at least `grain`.
  int parts(int64_t count, int64_t grain) const {
    if (threads == 1 || count / 2 < grain) return 1;
    const int64_t most = count / (grain < 1 ? 1 : grain);
    return static_cast<int>(most < 1 ? 1 : (most < threads ? most : threads));
  }

  // Calls body(begin, end) on `parts(count, grain)` even pieces of [0, count), and not at all if that is empty.
  void parallel_for(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) const {
    if (count <= 0) return;
    const int pieces = parts(count, grain);
    if (pieces == 1) return body(0, count);
    const auto bound = [&](int64_t piece) { return count / pieces * piece + count % pieces * piece / pieces; };
    run_tasks(pieces, [&](int piece) { body(bound(piece), bound(piece + 1)); });
  }
};

}  // namespace sampan

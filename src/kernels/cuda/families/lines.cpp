#include "kernels/cuda/families/lines.h"

#include <algorithm>

namespace sampan::cuda {
namespace {

// What a thread must have to do, in packs, to repay its share in combining results.
constexpr int64_t kWorthwhilePacks = 4;

}  // namespace

device::Lines plan_lines(Device device, Extents extents, int pack_width, Cut cut) {
  const auto [outer, size, inner] = extents;
  const int64_t lines = outer * inner;
  const int64_t packs = divide_up(size, pack_width);
  const int64_t wanted = busy_threads(device);
  const auto should_grow = [&, inner = inner](int64_t team) {
    if (team >= packs || team == device::kThreads) return false;
    // A warp should lie along a consecutive line, and across others.
    if (inner == 1) return team < device::kWarp || team * kWorthwhilePacks < packs || lines * team < wanted;
    return lines * team < wanted && device::kThreads / (2 * team) >= std::min<int64_t>(inner, device::kWarp);
  };
  int team_bits = 0;
  while (should_grow(int64_t{1} << team_bits)) ++team_bits;

  int64_t parts = 1;
  if (cut == Cut::into_parts && lines > 0) {
    parts = std::min(wanted / (lines << team_bits), (packs >> team_bits) / kWorthwhilePacks);
  }
  const int64_t part_size = std::max<int64_t>(divide_up(packs, std::max<int64_t>(parts, 1)), 1) * pack_width;
  parts = std::max<int64_t>(divide_up(size, part_size), 1);
  return {lines * parts, size, part_size, divisor(parts), divisor(inner), team_bits};
}

}  // namespace sampan::cuda

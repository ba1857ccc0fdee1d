#pragma once

#include "kernels/cpu/around_axis.h"
#include "kernels/cuda/device/lines.cuh"
#include "kernels/cuda/families/operands.h"

namespace sampan::cuda {

struct Extents {
  int64_t outer;
  int64_t size;
  int64_t inner;
};

inline Extents around(const Tensor& x, int64_t axis) {
  const cpu::AroundAxis sizes(x, axis);
  return {sizes.outer, sizes.size, sizes.inner};
}

enum class Cut : uint8_t { whole_lines, into_parts };

// Chooses teams and parts that keep the card busy, for threads that take `pack_width` elements at once.
device::Lines plan_lines(Device device, Extents extents, int pack_width, Cut cut);

inline int64_t blocks_for(const device::Lines& lines) { return blocks_for(lines.count << lines.team_bits); }

}  // namespace sampan::cuda

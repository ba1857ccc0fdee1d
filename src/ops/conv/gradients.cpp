#include "ops/conv/gradients.h"

#include "sampan/ops/reduction.h"

namespace sampan::ops {

Tensor sum_per_channel(const Tensor& x, bool channels_last) {
  IntList axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != (channels_last ? x.rank() - 1 : 1)) axes.push_back(axis);
  }
  return sum(x, axes, false);
}

}  // namespace sampan::ops

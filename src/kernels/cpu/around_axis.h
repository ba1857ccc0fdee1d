#pragma once

#include "sampan/core/tensor.h"

namespace sampan::cpu {

// A contiguous tensor seen as [outer, size, inner].
struct AroundAxis {
  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;

  AroundAxis(const Tensor& x, int64_t axis) {
    axis = normalize_axis(axis, x.rank());
    for (int64_t i = 0; i < x.rank(); ++i) (i < axis ? outer : (i == axis ? size : inner)) *= x.size(i);
  }
};

}  // namespace sampan::cpu

#pragma once

#include <algorithm>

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

// How many items of `size` elements each make up `elements`; at least one.
inline int64_t items_in(int64_t elements, int64_t size) { return elements / std::max<int64_t>(size, 1) + 1; }

template <class T>
T* data_or_null(const Tensor& tensor) {
  return tensor.defined() ? tensor.data<T>() : nullptr;
}

}  // namespace sampan::cpu

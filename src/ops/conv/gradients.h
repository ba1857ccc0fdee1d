#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

// A shape without its batch and channel axes.
inline Shape spatial_sizes(const Shape& shape, bool channels_last) {
  return {shape.begin() + (channels_last ? 1 : 2), shape.end() - (channels_last ? 1 : 0)};
}

Tensor sum_per_channel(const Tensor& x, bool channels_last);

}  // namespace sampan::ops

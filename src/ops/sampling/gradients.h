#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

// The sizes of all axes but those of the batch and the channels.
Shape resized_sizes(const Shape& shape, bool channels_last);

// The gradient of sum(sample_points(x, points) * weights) with respect to the points.
Tensor points_gradient(const Tensor& x, const Tensor& points, const Tensor& weights, bool nearest,
                       const IntList& slopes);

}  // namespace sampan::ops

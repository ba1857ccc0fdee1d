#pragma once

#include "ops/operands.h"
#include "sampan/core/tensor.h"

namespace sampan::ops {

// The gradient of sum(sample_points(x, points) * weights) with respect to the points.
Tensor points_gradient(const Tensor& x, const Tensor& points, const Tensor& weights, bool nearest,
                       const IntList& slopes);

}  // namespace sampan::ops

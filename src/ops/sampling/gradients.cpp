#include "ops/sampling/gradients.h"

#include <algorithm>

#include "sampan/ops/arithmetic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/reduction.h"
#include "sampan/ops/sampling.h"
#include "sampan/ops/shape.h"

namespace sampan::ops {

Tensor points_gradient(const Tensor& x, const Tensor& points, const Tensor& weights, bool nearest,
                       const IntList& slopes) {
  if (nearest) return zeros(points.meta());
  TensorList coordinates;
  for (int64_t axis = 0; axis < x.rank() - 2; ++axis) {
    if (std::find(slopes.begin(), slopes.end(), axis) != slopes.end()) {
      coordinates.push_back(zeros({{points.dim(0), points.dim(1), 1}, weights.dtype()}));
      continue;
    }
    IntList more = slopes;
    more.push_back(axis);
    coordinates.push_back(sum(sample_points(x, points, false, more) * weights, {2}, true));
  }
  return concat(coordinates, 2);
}

}  // namespace sampan::ops

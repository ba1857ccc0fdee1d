#pragma once

// What the norms make of a mean and a variance. Each device measures those in its own way.

#include "kernels/formulas/basics.h"

namespace sampan::formulas {

template <class T>
SAMPAN_FORMULA T inverse_deviation(T variance, T epsilon) {
  return 1 / sqrt(variance + epsilon);
}

// `weight` times that, with one rounding less.
template <class T>
SAMPAN_FORMULA T channel_scale(T weight, T variance, T epsilon) {
  return weight / sqrt(variance + epsilon);
}

// A factor is a V, or one number for all lanes.
template <class V, class Factor>
SAMPAN_FORMULA V normalized(V x, Factor center, Factor scale) {
  return (x - center) * scale;
}

// A channel's result. For a gradient, y_grad * y_scale is added to it.
template <class V, class Factor>
SAMPAN_FORMULA V mapped_channel(V x, Factor center, Factor scale, Factor shift) {
  return normalized(x, center, scale) + shift;
}

SAMPAN_FORMULA double running_statistic(double running, double batch, double momentum) {
  return momentum * running + (1 - momentum) * batch;
}

// x_grad = (x - mean) * scale + shift + y_grad * y_scale. The channels of a group add up their `scale` and `shift`.
struct ChannelGradient {
  double weight_grad;
  double scale;
  double shift;
  double y_scale;
};

// `sum` is that of y_grad over a channel, and `product` that of y_grad * (x - mean). `share` is the part that one
// element has in the statistics, which is zero if they are given.
SAMPAN_FORMULA ChannelGradient channel_gradient(double weight, double inverse, double sum, double product,
                                                double share) {
  const double factor = weight * inverse;
  return {product * inverse, -factor * product * inverse * inverse * share, -factor * sum * share, factor};
}

// The gradient of a row that is normalised as a whole. `grad` is y_grad * weight.
template <class T>
struct RowGradient {
  T inverse;
  T mean_grad;
  T projection;

  // `sum` is that of `grad` over the row, `product` that of grad * (x - mean), and `share` one over its length.
  template <class Total>
  SAMPAN_FORMULA RowGradient(T inverse, Total sum, Total product, Total share)
      : inverse(inverse),
        mean_grad(static_cast<T>(sum * share)),
        projection(static_cast<T>(product * share * inverse)) {}

  template <class V>
  SAMPAN_FORMULA V x_grad(V normalized_x, V grad) const {
    return (grad - mean_grad - normalized_x * projection) * inverse;
  }
};

}  // namespace sampan::formulas

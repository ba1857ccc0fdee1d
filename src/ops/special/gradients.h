#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

// `first_order / x` for a Bessel function of the first order, with its limit at zero.
Tensor bessel_over_argument(const Tensor& first_order, const Tensor& x);

// The density at y of the gamma distribution of order x.
Tensor gamma_density(const Tensor& x, const Tensor& y);

}  // namespace sampan::ops

#include "ops/special/gradients.h"

#include "ops/elementwise/gradients.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/special.h"

namespace sampan::ops {

Tensor bessel_over_argument(const Tensor& first_order, const Tensor& x) {
  return where(logical_not(x), Tensor::number(0.5), first_order / nonzero_or_one(x));
}

Tensor gamma_density(const Tensor& x, const Tensor& y) {
  const Tensor base = where(equal(x, Tensor::number(1)), Tensor::number(1), y);  // y^0 is 1 also at zero
  return exp((x - 1) * log(base) - y - lgamma(x));
}

}  // namespace sampan::ops

#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

// The result of reducing `shape` over `axis`, in a shape that broadcasts against it.
Tensor with_reduced_axes(const Tensor& result, const Shape& shape, const IntList& axis);

Tensor mean_gradient(const Tensor& grad, const Shape& shape, const IntList& axis);
Tensor prod_gradient(const Tensor& grad, const Tensor& x, const IntList& axis);
// Elements that tie for the extreme share the gradient evenly.
Tensor extreme_gradient(const Tensor& grad, const Tensor& x, const Tensor& extreme, const IntList& axis);

}  // namespace sampan::ops

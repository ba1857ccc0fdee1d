#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

Tensor unfold_gradient(const Tensor& grad, const Shape& x_shape, int64_t axis, Dim size, Dim step);
Tensor as_strided_gradient(const Tensor& grad, const Shape& x_shape, const IntList& shape, const IntList& strides,
                           int64_t offset);

// x after its view was overwritten with `value`. They raise if the view may reach an element twice.
Tensor write_windows(const Tensor& x, const Tensor& value, int64_t axis, Dim size, Dim step);
Tensor write_strided(const Tensor& x, const Tensor& value, const IntList& shape, const IntList& strides,
                     int64_t offset);

}  // namespace sampan::ops

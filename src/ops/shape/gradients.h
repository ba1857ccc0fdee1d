#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

IntList inverse_permutation(const IntList& perm);
Shape negated(const Shape& values);
Shape sizes_along(const TensorList& tensors, int64_t axis);

// `x` under `shape`, which holds the same sizes. They differ only where a graph has two symbols for one size.
Tensor with_shape(const Tensor& x, const Shape& shape);

Tensor slice_gradient(const Tensor& out_grad, const Shape& shape, const IntList& axes, const Shape& starts,
                      const Shape& ends, const IntList& strides);
Tensor select_gradient(const Tensor& out_grad, const Shape& shape, int64_t axis, Dim index);
Tensor split_gradient(const TensorList& out_grad, const TensorMeta& x, const Shape& sections, int64_t axis);

}  // namespace sampan::ops

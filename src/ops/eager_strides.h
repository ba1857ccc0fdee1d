#pragma once

// Eagerly a write changes no strides. A graph gives what is written a new value, which has strides of its own, and
// copies results that must not share memory. These keep both from showing in what a caller gets.

#include "sampan/core/tensor.h"

namespace sampan::ops {

// The value for a traced tensor that is no view, from what its views wrote back.
Tensor laid_out_as_root(const Tensor& root, const Tensor& value);

// A current tensor, or if it is or views a strided view that a graph wrote, the same view of its root's new value.
// Its gradient skips the given view, so one that has hooks, or is from outside the current block, is left as it is.
Tensor laid_out_as_view(const Tensor& tensor);

// A copy of a tensor that has data and is not contiguous. It has the same strides, except that very wide gaps are
// narrowed. Autograd knows nothing of it.
Tensor copy_with_strides(const Tensor& tensor);

// As `assign`, but the result has the strides of `tensor`.
Tensor assign_with_strides(const Tensor& tensor);

}  // namespace sampan::ops

#pragma once

// The geometry of the parts of a tensor that a view can reach. A `_shape` function checks its arguments and takes
// symbolic sizes; the `_layout` function beside it trusts them, and needs a tensor with data.

#include "sampan/core/tensor.h"

namespace sampan {

// The elements that Python's `start:end:step` takes from an axis.
struct SliceRange {
  Dim first;
  Dim length;
};
// A bound at or beyond Dim::kLimit, on either side, is open.
SliceRange resolve_slice(Dim size, Dim start, Dim end, int64_t step);

Shape slice_shape(const Shape& shape, const IntList& axes, const Shape& starts, const Shape& ends,
                  const IntList& steps);
Layout slice_layout(const Tensor& x, const IntList& axes, const Shape& starts, const Shape& ends, const IntList& steps);

Shape select_shape(const Shape& shape, int64_t axis, Dim index);
Layout select_layout(const Tensor& x, int64_t axis, Dim index);

// The two axes are removed, and the diagonal becomes the last.
Shape diagonal_shape(const Shape& shape, int64_t offset, int64_t axis1, int64_t axis2);
Layout diagonal_layout(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2);

// An alias of `length` elements from `first` along `axis`, which counts from the front. Nothing is checked.
Tensor narrowed(const Tensor& x, int64_t axis, int64_t first, int64_t length);

}  // namespace sampan

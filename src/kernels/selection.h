#pragma once

#include "sampan/core/tensor.h"

namespace sampan {

// A contiguous tensor seen as [outer, extent, inner], and some of the rows along its middle axis, all in range.
// Indices are checked as one is made, so a bad one raises before anything is written.
struct Selection {
  int64_t outer = 1;
  int64_t extent = 1;
  int64_t inner = 1;
  Tensor rows;  // int64, contiguous
  Shape shape;  // of what is selected: [outer, rows, inner] with each group's own axes
};

// The sizes of what `indices` select from the non-negative `axis` on. The caller fills `rows` and multiplies `extent`
// up.
Selection unfilled_selection(const Tensor& x, const TensorList& indices, int64_t axis, Shape picks, Device device);

}  // namespace sampan

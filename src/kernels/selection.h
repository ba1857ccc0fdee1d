#pragma once

#include "kernels/formulas/index.h"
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

// The last axis of `index` holds the leading coordinates of points. These are its slices, one for each coordinate.
TensorList coordinates_of_points(const Tensor& index);

using formulas::Combine;

inline Combine assign_or_add(bool accumulate) { return accumulate ? Combine::add : Combine::assign; }
// For the `reduce` of `reduce_along_axis`.
Combine combine_named(std::string_view reduce);

}  // namespace sampan

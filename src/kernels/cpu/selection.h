#pragma once

// The one gather and the one scatter behind every operator that takes indices.

#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// A contiguous tensor seen as [outer, extent, inner], and some of the rows along its middle axis, all in range.
// Indices are checked as one is made, so a bad one raises before anything is written.
struct Selection {
  int64_t outer = 1;
  int64_t extent = 1;
  int64_t inner = 1;
  Tensor rows;  // int64, contiguous
  Shape shape;  // of what is selected: [outer, rows, inner] with each group's own axes
};

// `indices` are broadcast together and with `picks`, and name positions along consecutive axes from `axis`.
Selection select_by_indices(const Context& context, const Tensor& x, const TensorList& indices, int64_t axis,
                            ErrorKind out_of_range, Shape picks = {});
// Single elements: each of `indices` gives the coordinate along `axis`, and its own place gives the others.
Selection select_along_axis(const Context& context, const Tensor& x, const Tensor& indices, int64_t axis);

void read_rows(const Context& context, const Tensor& x, const Selection& selection, const Tensor& out);
// `read_rows` of `select_along_axis`, in one pass.
void read_along_axis(const Context& context, const Tensor& x, const Tensor& indices, int64_t axis, const Tensor& out);

enum class Combine : uint8_t { assign, add, multiply, minimum, maximum };

// Makes `out` a copy of `x`, which it may be already, and combines `value`, broadcast and cast, into the rows.
// Each row takes its values in order, so the result does not depend on the thread count.
void write_rows(const Context& context, const Tensor& x, const Selection& selection, const Tensor& value,
                Combine combine, const Tensor& out);

}  // namespace sampan::cpu

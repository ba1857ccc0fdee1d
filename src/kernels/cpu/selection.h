#pragma once

// The one gather and the one scatter behind every operator that takes indices.

#include "kernels/selection.h"
#include "sampan/core/context.h"

namespace sampan::cpu {

// `indices` are broadcast together and with `picks`, and name positions along consecutive axes from `axis`.
Selection select_by_indices(const Context& context, const Tensor& x, const TensorList& indices, int64_t axis,
                            ErrorKind out_of_range, Shape picks = {});
// Single elements: each of `indices` gives the coordinate along `axis`, and its own place gives the others.
Selection select_along_axis(const Context& context, const Tensor& x, const Tensor& indices, int64_t axis);

void read_rows(const Context& context, const Tensor& x, const Selection& selection, const Tensor& out);
// `read_rows` of `select_along_axis`, in one pass.
void read_along_axis(const Context& context, const Tensor& x, const Tensor& indices, int64_t axis, const Tensor& out);

// Makes `out` a copy of `x`, which it may be already, and combines `value`, broadcast and cast, into the rows.
// Each row takes its values in order, so the result does not depend on the thread count.
void write_rows(const Context& context, const Tensor& x, const Selection& selection, const Tensor& value,
                Combine combine, const Tensor& out);

}  // namespace sampan::cpu

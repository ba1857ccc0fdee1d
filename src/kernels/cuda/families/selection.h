#pragma once

// What kernels/cpu/selection.h does, on a card. An index that is out of range raises an alarm, and selects nothing.

#include "kernels/cuda/families/operands.h"
#include "kernels/selection.h"

namespace sampan::cuda {

Selection select_by_indices(const KernelCall& call, const Tensor& x, const TensorList& indices, int64_t axis,
                            ErrorKind out_of_range, Shape picks = {});
Selection select_along_axis(const KernelCall& call, const Tensor& x, const Tensor& indices, int64_t axis);

void read_rows(const Tensor& x, const Selection& selection, const Tensor& out);
// Combines `value`, broadcast and cast, into the rows of `out`. A complex one can only be assigned or added.
void write_rows(const Selection& selection, const Tensor& value, Combine combine, const Tensor& out);

}  // namespace sampan::cuda

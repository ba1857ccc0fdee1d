#pragma once

#include "sampan/core/tensor.h"

namespace sampan::cuda {

// As `cpu::copy`, for a target on a card. The source is on that card, or is one number on the host.
void copy(const Tensor& source, const Tensor& target);
inline void fill(const Tensor& target, double value) { copy(Tensor::number(value), target); }
void copy_unless_in_place(const Tensor& x, const Tensor& out);

// `source` itself if it is undefined, or contiguous and of that dtype; else a copy that is, on the same device.
Tensor contiguous_as(const Tensor& source, DType dtype);
// The same on a card, for a source that may be one number on the host.
Tensor on_card(const Tensor& source, DType dtype, Device device);

}  // namespace sampan::cuda

#pragma once

// Copies that work wherever their tensors are. Autograd and graphs know nothing of them.

#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan {

// As `cpu::copy`: `source` is broadcast and converted, and either may be strided.
void copy_anywhere(const Context& context, const Tensor& source, const Tensor& target);
inline void copy_anywhere(const Tensor& source, const Tensor& target) { copy_anywhere({}, source, target); }

// `source` itself if it is on that device, and else a contiguous copy that is.
Tensor on_device(const Tensor& source, Device device);
inline Tensor on_host(const Tensor& source) { return on_device(source, {}); }

// `source` itself if it is contiguous, of that dtype and on that device, and else a copy that is.
Tensor contiguous_on(const Tensor& source, DType dtype, Device device);

}  // namespace sampan

#pragma once

#include <initializer_list>

#include "kernels/cpu/elementwise/kernel.h"

namespace sampan::ops {

// The shape function of every elementwise operator. The inputs, but for conditions, already have one dtype.
TensorMeta infer_elementwise(const cpu::ElementwiseKernel& kernel, std::initializer_list<const Tensor*> inputs);

}  // namespace sampan::ops

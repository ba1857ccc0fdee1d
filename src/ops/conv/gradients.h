#pragma once

#include "ops/operands.h"
#include "sampan/core/tensor.h"

namespace sampan::ops {

Tensor sum_per_channel(const Tensor& x, bool channels_last);

}  // namespace sampan::ops

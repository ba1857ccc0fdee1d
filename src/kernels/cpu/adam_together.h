#pragma once

#include <span>

#include "kernels/formulas/optimizer.h"
#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// The operands of `adam` and `amsgrad`, by their names there. Only the latter has a `moment2_max`.
struct AdamTensors {
  Tensor param;
  Tensor grad;
  Tensor moment1;
  Tensor moment2;
  Tensor moment2_max;
  Tensor beta1_pow;
  Tensor beta2_pow;
};

using formulas::AdamSettings;

// Updates each in place, waking the threads once. All are contiguous and float32, and none overlaps another.
void adam_together(const Context& context, std::span<const AdamTensors> all, const AdamSettings& settings);

}  // namespace sampan::cpu

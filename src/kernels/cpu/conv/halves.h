#pragma once

#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// The two operands and the result of a convolution or one of its gradients, as the kernels in this folder take them.
// Halves become float32, or bfloat16 pairs where the processor multiplies those.
class ConvOperands {
 public:
  // What is summed, other than taps and pixels: its axis in each operand, and its length in one group.
  struct Summed {
    int64_t first_axis;
    int64_t second_axis;
    int64_t length;
  };

  // `outputs` is the number of output channels in one group.
  ConvOperands(const Context& context, const Tensor& first, const Tensor& second, const Tensor& out, Summed summed,
               int64_t outputs);

  const bool as_pairs;
  const Tensor first;
  const Tensor second;
  const Tensor result;  // to be copied to `out`, unless it is that
};

}  // namespace sampan::cpu

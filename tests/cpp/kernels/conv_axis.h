#pragma once

#include "kernels/cpu/conv/blocks.h"

namespace sampan::cpu {

// With as many outputs as fit.
inline ConvAxis axis(int64_t input, int64_t taps, int64_t stride = 1, int64_t before = 0, int64_t after = 0,
                     int64_t dilation = 1) {
  return {input, (input + before + after - (taps - 1) * dilation - 1) / stride + 1, taps, stride, dilation, before};
}

}  // namespace sampan::cpu

#pragma once

// For one group, 3 x 3 taps, stride and dilation 1, and contiguous channels-last images. `side` is that of the square
// of outputs that one tile gives: 2 or 4.

#include "kernels/cpu/packed/packed.h"

namespace sampan::cpu {

int64_t count_winograd_tiles(int side, const ConvProblem& problem);

int64_t winograd_filters_size(int side, int64_t inputs, int64_t outputs);
void transform_winograd_filters(const Context& context, int side, Filters<float> filters, int64_t inputs,
                                int64_t outputs, float* packed);

void convolve_winograd(const Context& context, int side, const ConvProblem& problem, const float* input,
                       const float* packed, const PackedOutput& output);

// The filters' gradient, [outputs, inputs, 3, 3], with a side of 2.
void correlate_winograd(const Context& context, const ConvProblem& problem, const float* input,
                        const float* output_grad, float* filter_grad);

}  // namespace sampan::cpu

#pragma once

// Winograd's algorithm for images with any strides and filters that are used once. It takes 2 x 2 outputs at a time,
// which rounds no worse than the plain sum.

#include "kernels/cpu/conv/problem.h"

namespace sampan::cpu {

// Whether it applies, and saves more than the transforms cost.
bool suits_winograd(const ConvProblem& problem);

void convolve_by_winograd(const Context& context, const ConvProblem& problem, Images<const float> input,
                          Filters<float> filters, const float* bias, Images<float> output);

void correlate_by_winograd(const Context& context, const ConvProblem& problem, Images<const float> input,
                           Images<const float> output_grad, float* filter_grad);

}  // namespace sampan::cpu

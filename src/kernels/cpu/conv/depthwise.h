#pragma once

// Convolutions with one channel in each group. A vector spans neighbouring groups, whatever the operands' layout.

#include "kernels/cpu/conv/problem.h"

namespace sampan::cpu {

inline bool is_depthwise(const ConvProblem& problem) {
  return problem.inputs == 1 && problem.outputs == 1 && problem.groups >= 3;
}

template <class T>
void convolve_depthwise(const Context& context, const ConvProblem& problem, Images<const T> input, Filters<T> filters,
                        const T* bias, Images<T> output);

template <class T>
void correlate_depthwise(const Context& context, const ConvProblem& problem, Images<const T> input,
                         Images<const T> output_grad, T* filter_grad);

}  // namespace sampan::cpu

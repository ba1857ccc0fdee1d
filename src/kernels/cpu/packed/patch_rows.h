#pragma once

// A convolution's patches as the left operand of a product: a row for each pixel of the output, which runs over rows
// of taps, columns and then channels. They are read in place, or if there is padding from a padded copy of a few lines.

#include "kernels/cpu/conv/problem.h"
#include "kernels/cpu/packed/panels.h"

namespace sampan::cpu {

inline Images<const float> channels_last_input(const ConvProblem& problem, const float* data) {
  const int64_t channels = problem.groups * problem.inputs;
  const int64_t line = problem.columns.input * channels;
  return {data, problem.rows.input * line, 1, line, channels};
}

// The part of a product that one thread computes.
struct ProductShare {
  Range pixels;          // counted over all images
  PanelWeights weights;  // of the first group; if there are more, it has all the columns
};

// Calls `compute` once on each thread that is worth waking.
void share_product(const Context& context, const ConvProblem& problem, const float* packed,
                   FunctionRef<void(const ProductShare&)> compute);

// Multiplies a share `block` pixels at a time, or fewer. For each such range, `target_of` says where its first row
// goes, from where on the rows are contiguous, and `done` follows the product. The input is contiguous with its
// channels first or last. An addend starts at pixel 0.
void multiply_patches(const ConvProblem& problem, Images<const float> input, const ProductShare& share, int64_t block,
                      const Finish& finish, FunctionRef<float*(Range)> target_of, FunctionRef<void(Range)> done);

}  // namespace sampan::cpu

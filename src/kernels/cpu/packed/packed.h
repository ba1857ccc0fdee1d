#pragma once

// Convolutions and products, for float32, whose weights are laid out once and used many times. Images are contiguous
// and channels-last. The layout of the weights depends on the active instruction set; their size does not.

#include "kernels/cpu/conv/problem.h"
#include "kernels/cpu/packed/finisher.h"

namespace sampan::cpu {

enum class PackedForm : uint8_t {
  panels,     // for each group in turn
  depthwise,  // a group for each channel
  // One group, 3 x 3 taps, stride and dilation 1: Winograd's algorithm, for 2 x 2 or 4 x 4 outputs at a time.
  winograd2,
  winograd4,
  // As `panels` for one group and an even number of input channels, with both operands rounded to bfloat16.
  pairs,
};

// Depthwise and Winograd forms need this many channels.
inline constexpr int64_t kLeastPackedChannels = 16;

// `weights` is [depth, outputs]; a convolution's depth runs over rows of taps, columns, and then input channels.
// For Winograd's forms the channels come first.
// Only the form `panels` is told its `groups`.
int64_t packed_size(PackedForm form, int64_t depth, int64_t outputs, int64_t groups = 1);
void pack_weights(const Context& context, PackedForm form, Matrix<const float> weights, int64_t depth, int64_t outputs,
                  float* packed, int64_t groups = 1);

// `left` is [rows, depth] and contiguous. The form is `panels` or `pairs`.
void multiply_packed(const Context& context, PackedForm form, const float* left, int64_t depth, const float* packed,
                     const PackedOutput& output);

void convolve_packed(const Context& context, PackedForm form, const ConvProblem& problem, const float* input,
                     const float* packed, const PackedOutput& output);

// `convolve_packed` for one group in the form `panels`, from images whose channels come first.
void convolve_planes(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                     const PackedOutput& output);

// `multiply_packed` for the rows of `images` images, each row first multiplied by its image's row of `gates`.
void multiply_gated(const Context& context, const float* left, const float* gates, int64_t images, int64_t depth,
                    const float* packed, const PackedOutput& output);

// `convolve_packed` for the depthwise form.
void convolve_each_channel(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                           const PackedOutput& output);

// A depthwise convolution, whose finish has no addend, and then a product of each pixel with weights in panels.
void convolve_separable(const Context& context, const ConvProblem& problem, const float* input, const float* filters,
                        const Finish& finish, const float* packed, const PackedOutput& output);

// The gradient of `problem` for its input, which is `output`. Its taps are multiples of its strides, and its dilations
// are 1. The weights are in panels, for a convolution with a stride of 1 that gives each pixel a whole stride of
// pixels: their depth is [row taps / stride, column taps / stride, channels], with the taps in reverse, and their
// outputs are [row stride, column stride, channels].
void convolve_transposed(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                         const PackedOutput& output);

}  // namespace sampan::cpu

#pragma once

// The inner loops of convolutions on channels-last images. Strides count elements.

#include "kernels/cpu/conv/blocks.h"

namespace sampan::cpu {

inline constexpr int64_t kDepthwiseChannels = 16;  // a cache line
inline constexpr int64_t kDepthwisePixels = 8;

// One row of a depthwise convolution's output, for kDepthwiseChannels channels. Its input has just those channels, has
// its padding to the left and right, and can be read for outputs up to a multiple of kDepthwisePixels.
struct DepthwiseRow {
  const float* input;    // the first row that a tap reads
  int64_t row_step;      // to the next such row
  int64_t row_count;     // of those that are not padding
  const float* filters;  // [row_count, taps, channels]
  const float* bias;
  int64_t channels;  // between the filters of two taps, and between two outputs
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t pixels;
  float* output;
};

// In Winograd's algorithm a tile of n x n inputs, with n = side + 2, gives side x side outputs. Between the transforms,
// each of its n x n points is in a plane of its own.
SAMPAN_PER_ISA(  // Copies what `count` outputs from `first` on read of a row, which is null if it is padding,
                 // `target_stride` apart.
    void unfold_row(const float* row, int64_t channels, const ConvAxis& axis, int64_t first, int64_t count,
                    float* target, int64_t target_stride);

    // Copies kDepthwiseChannels of each of `count` pixels, and asks for the next ones.
    void gather_channels(const float* source, int64_t channels, int64_t count, float* target);
    void filter_depthwise_row(const DepthwiseRow& row);

    // From 9 consecutive rows of `width`.
    void winograd_filter(int side, const float* taps, int64_t width, float* points, int64_t plane_stride);
    void winograd_input(int side, const float* const* pixels, int64_t channels, float* points, int64_t plane_stride);
    void winograd_output(int side, const float* points, int64_t plane_stride, int64_t channels, const float* bias,
                         float* const* pixels);

    // The transposes of the last and the first, for a side of 2. The taps are `channels` long, and follow one another.
    void winograd_output_grad(const float* const* pixels, int64_t channels, float* points, int64_t plane_stride);
    void winograd_filter_grad(const float* points, int64_t plane_stride, int64_t channels, float* taps);)

}  // namespace sampan::cpu

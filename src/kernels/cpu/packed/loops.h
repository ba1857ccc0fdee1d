#pragma once

// The inner loops of convolutions on channels-last images. Strides count elements.

#include "kernels/cpu/conv/blocks.h"

namespace sampan::cpu {

// One row of a depthwise convolution's output, with at least a vector of channels.
struct DepthwiseRow {
  const float* input;    // the first row that a tap reads
  int64_t row_step;      // to the next such row
  int64_t row_count;     // of those that are not padding
  const float* filters;  // [row_count, columns.taps, channels]
  const float* bias;
  int64_t channels;
  ConvAxis columns;
  float* output;
};

// In Winograd's algorithm a tile of n x n inputs, with n = side + 2, gives side x side outputs. Between the transforms,
// each of its n x n points is in a plane of its own.
SAMPAN_PER_ISA(void filter_depthwise_row(const DepthwiseRow& row);

               // From 9 consecutive rows of `width`.
               void winograd_filter(int side, const float* taps, int64_t width, float* points, int64_t plane_stride);
               void winograd_input(int side, const float* const* pixels, int64_t channels, float* points,
                                   int64_t plane_stride);
               void winograd_output(int side, const float* points, int64_t plane_stride, int64_t channels,
                                    const float* bias, float* const* pixels);)

}  // namespace sampan::cpu

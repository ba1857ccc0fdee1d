#pragma once

// The inner loops that convolutions need besides the matrix product's. Strides and offsets count elements.

#include <cstdint>

#include "kernels/cpu/matrix/blocks.h"

namespace sampan::cpu {

// Along one axis, tap t of output o reads input o * stride + t * dilation - padding, or zero if there is none.
struct ConvAxis {
  int64_t input;
  int64_t output;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t padding;  // may be negative
};

inline constexpr int64_t kFoldMargin = 16;

// What tap t reads for pixel p is the vector of channels at data[pixels[p] + taps[t]].
template <class T>
struct ChannelPatches {
  const T* data;
  const int64_t* pixels;
  int64_t pixel_count;
  const int64_t* taps;
  int64_t tap_count;
};

SAMPAN_PER_ISA(
    // `filter` holds a vector for each tap and then the bias; `output` gets one for each pixel.
    template <class T> void filter_channels(const ChannelPatches<T>& patches, const T* filter, T* output);

    // `output_grad` holds a vector for each pixel; one for each tap is added to `filter_grad`.
    template <class T> void correlate_channels(const ChannelPatches<T>& patches, const T* output_grad, T* filter_grad);

    // `unfolded` is [taps, rows, axis.output], and may be read for kFoldMargin on either side. Each element of
    // `target`, [rows, axis.input], becomes the sum of those whose tap and output read it.
    template <class T> void fold_columns(const T* unfolded, int64_t rows, const ConvAxis& axis, Matrix<T> target);

    // Adds to sums[t * sums_stride + c] the inner product of the `length` elements at patches[taps[t]] and at
    // planes[c * plane_stride].
    template <class T>
    void correlate_planes(const T* patches, const int64_t* taps, int64_t tap_count, const T* planes,
                          int64_t plane_stride, int64_t plane_count, int64_t length, T* sums, int64_t sums_stride);)

}  // namespace sampan::cpu

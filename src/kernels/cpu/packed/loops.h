#pragma once

// The inner loops of products with packed weights, and of convolutions on channels-last images. Strides and offsets
// count elements.

#include "kernels/cpu/conv/blocks.h"

namespace sampan::cpu {

enum class Activation : uint8_t { none, relu, hardswish, hardtanh };

// What happens to a sum before it leaves the registers, in this order.
struct Finish {
  const float* bias = nullptr;    // for each channel
  const float* addend = nullptr;  // laid out as the result is
  Activation activation = Activation::none;
  float low = 0;  // hardtanh's bounds
  float high = 0;
  bool scales = false;
  float factor = 1;
  float shift = 0;
};

// Memory that is read next: `count` runs of bytes. A product asks for it bit by bit, and so waits for none of it.
struct Lookahead {
  uintptr_t run = 0;
  int64_t length = 0;
  int64_t stride = 0;
  int64_t count = 0;
  int64_t done = 0;  // of the first run
};

// Where a product's rows are. Left (i, k) is left[left_rows[i] + left_depth[k]], and row i of the result starts at
// result[result_rows[i]].
struct ProductRows {
  int64_t count;
  const float* left;
  const int64_t* left_rows;
  const int64_t* left_depth;
  float* result;
  const int64_t* result_rows;
};

inline constexpr int kPanelRows = 6;  // that are multiplied at once

// A product with one panel of weights, which is [depth, columns] with each row filled up to whole vectors.
struct PanelProduct {
  ProductRows rows;
  const float* panel;
  int64_t depth;  // at least 1
  int64_t columns;
  bool accumulate;
  Finish finish;
  Lookahead next_weights;
  Lookahead next_input;
  int64_t pace;  // the bytes of these two to ask for at each step along the depth
};

inline constexpr int64_t kDepthwisePixels = 8;  // that are filtered at once

// A rectangle of a depthwise convolution's output, which has at least a vector of channels.
struct DepthwisePatch {
  const float* image;
  const float* filters;  // [rows of taps, columns, channels]
  int64_t channels;
  ConvAxis rows;
  ConvAxis columns;
  int64_t top;
  int64_t left;
  int64_t height;
  int64_t width;
  float* output;  // its first pixel, as is the addend's
  int64_t output_row_stride;
  Finish finish;
};

// In Winograd's algorithm a tile of n x n inputs, with n = side + 2, gives side x side outputs. Between the transforms,
// each of its n x n points is in a plane of its own.
SAMPAN_PER_ISA(
    TileShape panel_shape();

    // Moves the product's lookaheads on.
    void multiply_panel(PanelProduct& product);

    // Multiplies each of `count` contiguous rows by `factors`.
    void scale_rows(const float* rows, int64_t count, const float* factors, int64_t length, float* target);

    // Copies `count` elements out of runs of `length` that are `stride` apart, without the first `skipped` of the
    // first. It reads up to a vector past each run.
    void join_runs(const float* runs, int64_t length, int64_t stride, int64_t skipped, int64_t count, float* target);

    void filter_depthwise(const DepthwisePatch& patch);

    // From 9 consecutive rows of `width`.
    void winograd_filter(int side, const float* taps, int64_t width, float* points, int64_t plane_stride);
    // These two also fetch the pixels that lie `ahead` of theirs.
    void winograd_input(int side, const float* const* pixels, int64_t ahead, int64_t channels, float* points,
                        int64_t plane_stride);
    // The finish has a bias. If it has an addend, that is read through `addends`.
    void winograd_output(int side, const float* points, int64_t plane_stride, int64_t channels, const Finish& finish,
                         const float* const* addends, float* const* pixels, int64_t ahead);

    // The transposes of the last and the first, for a side of 2. The taps are `channels` long, and follow one another.
    void winograd_output_grad(const float* const* pixels, int64_t channels, float* points, int64_t plane_stride);
    void winograd_filter_grad(const float* points, int64_t plane_stride, int64_t channels, float* taps);)

}  // namespace sampan::cpu

#pragma once

// A convolution as the algorithms in this folder see it: two spatial axes, and operands with any strides.

#include <cstdint>

#include "kernels/cpu/conv/blocks.h"
#include "sampan/core/context.h"

namespace sampan::cpu {

// What stands for the second axis of a problem that has only one.
inline constexpr ConvAxis kSinglePixel{.input = 1, .output = 1, .taps = 1, .stride = 1, .dilation = 1, .padding = 0};

// The inputs, with padding, that `outputs` in a row reach over.
constexpr int64_t span_of(const ConvAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
}

// No size is zero.
struct ConvProblem {
  int64_t batch;
  int64_t groups;
  int64_t inputs;   // channels of one group
  int64_t outputs;  // likewise
  ConvAxis rows;
  ConvAxis columns;
  // Both operands hold bfloat16 pairs along the channels or the batch, whichever is summed; that size counts pairs.
  bool as_pairs = false;

  int64_t taps() const { return rows.taps * columns.taps; }
  int64_t depth() const { return inputs * taps(); }
  int64_t pixels() const { return rows.output * columns.output; }
  double multiply_adds() const {
    return static_cast<double>(batch * groups * outputs * pixels()) * static_cast<double>(depth());
  }
};

template <class T>
struct Images {
  T* data;
  int64_t image_stride;
  int64_t channel_stride;
  int64_t row_stride;
  int64_t column_stride;

  Images at(int64_t image, int64_t channel, int64_t row = 0, int64_t column = 0) const {
    Images moved = *this;
    moved.data += image * image_stride + channel * channel_stride + row * row_stride + column * column_stride;
    return moved;
  }
  bool is_channels_last() const { return channel_stride < column_stride; }
};

template <class T>
struct Filters {
  const T* data;
  int64_t group_stride;
  int64_t output_stride;
  int64_t input_stride;
  int64_t row_stride;
  int64_t column_stride;
};

// Each is for float and double. `bias` may be null.
template <class T>
void convolve(const Context& context, const ConvProblem& problem, Images<const T> input, Filters<T> filters,
              const T* bias, Images<T> output);

// `input_grad` fills its memory without gaps.
template <class T>
void convolve_backward(const Context& context, const ConvProblem& problem, Images<const T> output_grad,
                       Filters<T> filters, Images<T> input_grad);

// The pixels of a plane of `output_grad` are evenly spaced. `filter_grad` is contiguous, [groups, outputs, depth].
template <class T>
void correlate(const Context& context, const ConvProblem& problem, Images<const T> input, Images<const T> output_grad,
               T* filter_grad);

}  // namespace sampan::cpu

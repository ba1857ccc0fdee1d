#pragma once

#include <cstdint>

#include "kernels/cpu/float_loops.h"

namespace sampan::cpu {

// Data of shape [outer, channels, inner], from index `begin` up to `end` of `outer` if `inner` is 1, and otherwise of
// the first two axes taken as one.
struct ChannelRange {
  int64_t channels;
  int64_t inner;
  int64_t begin;
  int64_t end;
};

// (x - center) * scale + shift, plus y * y_scale where there is a y. Each holds a value for every channel.
template <class T>
struct ChannelMap {
  const T* center;
  const T* scale;
  const T* shift;
  const T* y_scale;
};

template <class T>
struct NormLoops {
  // Adds to each channel's totals the sums of y and of y * (x - center). A null y stands for x - center.
  void (*channel_sums)(ChannelRange range, const T* x, const T* y, const T* center, double* sums, double* products);
  void (*map_channels)(ChannelRange range, const T* x, const T* y, ChannelMap<T> map, T* out);
  // These take `rows` rows of `size` elements. The weight and the bias may be null.
  void (*layer_norm)(int64_t rows, int64_t size, const T* x, const T* weight, const T* bias, double epsilon, T* out);
  // Adds to `weight_grad` and `bias_grad`.
  void (*layer_norm_grad)(int64_t rows, int64_t size, const T* x, const T* out_grad, const T* weight, double epsilon,
                          T* x_grad, T* weight_grad, T* bias_grad);
};
SAMPAN_DECLARE_LOOPS(NormLoops)

}  // namespace sampan::cpu

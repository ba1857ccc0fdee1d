#pragma once

#include <cstdint>

#include "kernels/cpu/float_loops.h"

namespace sampan::cpu {

// In data of shape [outer, size, inner], a line is `size` elements, `inner` apart. These are the lines numbered from
// `begin` up to `end`, out of outer * inner.
struct Lines {
  int64_t size;
  int64_t inner;
  int64_t begin;
  int64_t end;
};

template <class T>
struct SoftmaxLoops {
  // `peaks` and `log_sums` are null, or receive for each line max(x) and log(sum(exp(x - max(x)))).
  void (*softmax)(Lines lines, const T* x, T* out, T* peaks, T* log_sums);
  void (*log_softmax)(Lines lines, const T* x, T* out);
  void (*softmax_grad)(Lines lines, const T* out, const T* out_grad, T* x_grad);
  void (*log_softmax_grad)(Lines lines, const T* out, const T* out_grad, T* x_grad);
  // Multiplies each line by its own factor.
  void (*scale)(Lines lines, const T* x, const T* factors, T* out);
};
SAMPAN_DECLARE_LOOPS(SoftmaxLoops)

}  // namespace sampan::cpu

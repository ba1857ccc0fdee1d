#pragma once

#include <cstdint>

#include "kernels/cpu/float_loops.h"

namespace sampan::cpu {

// The part of a window that lies inside the input along one axis, and the reciprocal of the size it averages over.
struct WindowSpan {
  int64_t begin;
  int64_t end;
  double share;
};

// Windows over images of shape [depth, height, width, channels]. spans[axis] has an entry for each output position.
struct Windows {
  int64_t in[3];
  int64_t out[3];
  const WindowSpan* spans[3];
  int64_t channels;
};

// Consecutive two-dimensional planes of the input.
struct Planes {
  int64_t count;
  int64_t height;
  int64_t width;
};

template <class T>
struct PoolLoops {
  // Visits the rows of windows numbered from `begin` up to `end`, counting on from image to image. A forward loop reads
  // x and writes the pooled `out`. A backward one reads `y_grad`, and x if it is a maximum's, and adds to `out`.
  using OverWindows = void (*)(const Windows& windows, int64_t begin, int64_t end, const T* x, const T* y_grad, T* out);
  // The same for one kind of window and whole planes, except that a backward loop overwrites `out`.
  using OverPlanes = void (*)(Planes planes, const T* x, const T* y_grad, T* out);

  struct Pooling {
    OverWindows any;
    OverPlanes two_by_two;      // stride 2, no padding; backward, the sizes must be even
    OverPlanes three_by_three;  // stride 2, padding 1; may be null
    OverPlanes global;          // may be null
  };

  Pooling max;
  Pooling max_grad;
  Pooling average;
  Pooling average_grad;

  // Between `count` <= `lanes` planes of `size` elements and one image with `lanes` channels.
  int64_t lanes;
  void (*interleave)(const T* planes, int64_t count, int64_t size, T* image);
  void (*separate)(const T* image, int64_t count, int64_t size, T* planes);
};
SAMPAN_DECLARE_LOOPS(PoolLoops)

}  // namespace sampan::cpu

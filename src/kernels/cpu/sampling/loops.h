#pragma once

#include <cstdint>

#include "kernels/cpu/float_loops.h"

namespace sampan::cpu {

// A banded matrix, laid out for vectors of results. Result i is the sum over k < taps of
// weights[k * stride + i] * source[windows[i / lanes] + places[i] + k], in which a weight of zero adds nothing whatever
// the source holds. Places are below 2 * lanes. The arrays reach on to `stride`, a whole number of vectors.
template <class T>
struct LaneBands {
  int64_t size;
  int64_t stride;
  int64_t taps;
  const int64_t* windows;
  const int32_t* places;
  const T* weights;
};

template <class T>
struct SamplingLoops {
  int64_t lanes;
  // out[i] is the sum over k < count of weights[k] * source[offsets[k] + i], for i < size.
  void (*blend)(const T* source, const int64_t* offsets, const T* weights, int64_t count, int64_t size, T* out);
  // Its adjoint, which adds to `target`.
  void (*spread)(const T* values, const int64_t* offsets, const T* weights, int64_t count, int64_t size, T* target);
  // Reads up to 2 * lanes + taps elements from each window's start.
  // Null where vectors cannot be permuted by a variable.
  void (*blend_lanes)(const LaneBands<T>& bands, const T* source, T* out);
};
SAMPAN_DECLARE_LOOPS(SamplingLoops)

}  // namespace sampan::cpu

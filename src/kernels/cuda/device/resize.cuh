#pragma once

// Resizing along one axis, by the bands of kernels/cpu/sampling/bands.h.

#include "elements.cuh"

namespace sampan::cuda::device {

constexpr int kUploadWords = 500;

// A graph cannot hold a copy from the host, but does hold a kernel's parameters.
struct UploadCall {
  Bits* target;
  Size count;
  Bits words[kUploadWords];
};

// Takes [outer, sources, inner] to [outer, results, inner].
struct BlendCall {
  Size count;
  Size sources;
  Divisor results;
  Divisor inner;
  Size taps;
  const Size* first;
  const Size* tap_counts;
  const double* weights;
  const void* x;
  Array out;
};

#ifdef __CUDACC_RTC__

inline void upload(const UploadCall& call) {
  for_each_number(call.count, [&](Size i) { call.target[i] = call.words[i]; });
}

template <class T>
void blend(const BlendCall& call) {
  for_each_number(call.count, [&](Size i) {
    const Size row = i / call.inner;
    const Size result = row % call.results;
    const T* source = static_cast<const T*>(call.x) +
                      (row / call.results * call.sources + call.first[result] - row) * call.inner.value + i;
    Wide<T> sum = 0;
    for (Size k = 0; k < call.tap_counts[result]; ++k) {
      sum += static_cast<Wide<T>>(call.weights[result * call.taps + k]) * widen(source[k * call.inner.value]);
    }
    put(call.out, i, sum);
  });
}

#endif

}  // namespace sampan::cuda::device

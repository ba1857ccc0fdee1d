#pragma once

// Many short copies in one launch, a block for each.

#include "elements.cuh"

namespace sampan::cuda::device {

struct CopiesCall {
  static constexpr int kRoom = 160;

  struct Copy {
    const unsigned* source;
    unsigned* target;
    int words;
  };
  int count;
  Copy copies[kRoom];
};

#ifdef __CUDACC_RTC__

inline void copy_together(const CopiesCall& call) {
#pragma unroll 1
  for (int number = blockIdx.x; number < call.count; number += gridDim.x) {
    const CopiesCall::Copy copy = call.copies[number];
#pragma unroll 1
    for (int word = threadIdx.x; word < copy.words; word += kThreads) copy.target[word] = copy.source[word];
  }
}

#endif

}  // namespace sampan::cuda::device

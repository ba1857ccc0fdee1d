#pragma once

// Many copies or casts in one launch.

#include "elements.cuh"

namespace sampan::cuda::device {

// A block takes each.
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

struct CastsCall {
  static constexpr int kRoom = 64;
  static constexpr int kPack = 4;

  struct Cast {
    const void* source;
    void* target;
    Size size;
    Size first_piece;
  };
  int count;
  Size pieces;
  Cast casts[kRoom];
};

#ifdef __CUDACC_RTC__

template <class From, class To>
void cast_together(const CastsCall& call) {
  constexpr int kPack = CastsCall::kPack;
  for_each_piece(call.casts, call.count, call.pieces, [&](const CastsCall::Cast& cast, Size pack) {
    const Size first = pack * kPack;
    if (first >= cast.size) return;
    const int count = static_cast<int>(lesser<Size>(kPack, cast.size - first));
    write_to<To>(cast.target, first, count, read_from<To, kPack, From>(cast.source, first, count));
  });
}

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

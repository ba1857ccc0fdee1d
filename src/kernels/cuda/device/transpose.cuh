#pragma once

// A copy whose source is consecutive along one axis and whose target along another. Tiles go through shared memory, so
// that both sides are coalesced.

#include "walk.cuh"

namespace sampan::cuda::device {

constexpr int kTransposeTile = 32;

// The walk is over tiles. Its axis 0 is consecutive in the target, and its axis 1 in the source.
struct TransposeCall {
  Walk tiles;
  Size columns;
  Size rows;
  Operand source;
  Operand target;
};

#ifdef __CUDACC_RTC__

template <class T>
void transpose(const TransposeCall& call) {
  constexpr int kSide = kTransposeTile;
  constexpr int kStep = kThreads / kSide;
  __shared__ T tile[kSide][kSide + 1];  // the spare column keeps a warp's accesses in different banks
  const int lane = threadIdx.x % kSide;
  const int first = threadIdx.x / kSide;
  for (Size number = blockIdx.x; number < call.tiles.packs; number += gridDim.x) {
    const T* source = static_cast<const T*>(call.source.data) + call.source.offset;
    T* target = static_cast<T*>(call.target.data) + call.target.offset;
    const Size columns = call.columns - number % call.tiles.sizes[0] * kSide;
    const Size rows = call.rows - number / call.tiles.sizes[0] % call.tiles.sizes[1] * kSide;
    Size rest = number;
    for (int axis = 0; axis < call.tiles.rank; ++axis) {
      const Size position = rest % call.tiles.sizes[axis] * (axis < 2 ? kSide : 1);
      source += position * call.source.strides[axis];
      target += position * call.target.strides[axis];
      rest = rest / call.tiles.sizes[axis];
    }
    unrolled<kSide / kStep>([&](int j) {
      const int column = first + j * kStep;
      if (column < columns && lane < rows) tile[column][lane] = source[column * call.source.strides[0] + lane];
    });
    __syncthreads();
    unrolled<kSide / kStep>([&](int j) {
      const int row = first + j * kStep;
      if (row < rows && lane < columns) target[row * call.target.strides[1] + lane] = tile[lane][row];
    });
    __syncthreads();
  }
}

#endif

}  // namespace sampan::cuda::device

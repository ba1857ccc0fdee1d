#pragma once

// Several strided tensors, walked together a pack at a time. Sizes and strides are arguments, so that one compiled
// kernel serves every shape and layout.

#include "elements.cuh"

namespace sampan::cuda::device {

constexpr int kMaxAxes = 5;

// Axes count from the innermost, whose size is given in packs.
struct Walk {
  Size packs;
  Size row_length;
  int rank;
  Divisor sizes[kMaxAxes];
};

struct Operand {
  void* data;  // null for a number from the host, which is then in `number`
  Size offset;
  Size strides[kMaxAxes];
  alignas(16) unsigned char number[16];
};

template <int Operands>
struct WalkCall {
  Walk walk;
  Alarm alarm;
  Operand operands[Operands];
};

#ifdef __CUDACC_RTC__

// Calls body(offsets, count) with the place of a pack in each operand.
template <int N, int Operands, class Body>
void for_each_place(const WalkCall<Operands>& call, Body body) {
  const Walk& walk = call.walk;
  for_each_number(walk.packs, [&](Size pack) {
    Size rest = walk.rank == 1 ? 0 : pack / walk.sizes[0];
    const Size column = (pack - rest * walk.sizes[0].value) * N;
    Size offsets[Operands];
    unrolled<Operands>([&](int k) { offsets[k] = call.operands[k].offset + column * call.operands[k].strides[0]; });
#pragma unroll 1
    for (int axis = 1; axis < walk.rank; ++axis) {
      const Size outer = rest / walk.sizes[axis];
      const Size position = rest - outer * walk.sizes[axis].value;
      unrolled<Operands>([&](int k) { offsets[k] += position * call.operands[k].strides[axis]; });
      rest = outer;
    }
    body(offsets, static_cast<int>(lesser<Size>(N, walk.row_length - column)));
  });
}

template <class T, int N>
Pack<T, N> read(const Operand& operand, Size offset, int count) {
  if (operand.data != nullptr)
    return read<T, N>(static_cast<const T*>(operand.data) + offset, operand.strides[0], count);
  Pack<T, N> copies;
  unrolled<N>([&](int j) { copies[j] = *reinterpret_cast<const T*>(operand.number); });
  return copies;
}

template <class T, int N>
void write(const Operand& operand, Size offset, int count, const Pack<T, N>& values) {
  write(static_cast<T*>(operand.data) + offset, operand.strides[0], count, values);
}

#endif

}  // namespace sampan::cuda::device

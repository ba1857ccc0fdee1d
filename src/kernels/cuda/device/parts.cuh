#pragma once

// Copies between a contiguous tensor and several contiguous parts of it, all seen as rows.

#include "elements.cuh"

namespace sampan::cuda::device {

// It has a run of pieces, each the work of one block.
struct Part {
  Size first_piece;
  void* data;
  Size row_length;
  Divisor row_packs;
  Size column;  // where its rows start in those of the whole
};

struct PartsCall {
  static constexpr int kRoom = 64;

  Size pieces;
  int count;
  bool joins;  // else the whole is split
  void* whole;
  Size rows;
  Size row_length;
  Part parts[kRoom];
};

#ifdef __CUDACC_RTC__

template <class T>
void copy_parts(const PartsCall& call) {
  constexpr int N = pack_width(sizeof(T));
  for_each_piece(call.parts, call.count, call.pieces, [&](const Part& part, Size pack) {
    const Size row = pack / part.row_packs;
    if (row >= call.rows) return;
    const Size column = (pack - row * part.row_packs.value) * N;
    const int count = static_cast<int>(lesser<Size>(N, part.row_length - column));
    T* const in_part = static_cast<T*>(part.data) + row * part.row_length + column;
    T* const in_whole = static_cast<T*>(call.whole) + row * call.row_length + part.column + column;
    write(call.joins ? in_whole : in_part, 1, count, read<T, N>(call.joins ? in_part : in_whole, 1, count));
  });
}

#endif

}  // namespace sampan::cuda::device

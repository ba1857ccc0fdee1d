#pragma once

// The one gather and the one scatter. A contiguous tensor is seen as [outer, extent, inner], and the selected values as
// [outer, picks, inner]. A row of -1 reads as zeros and is not written.

#include "elements.cuh"
#include "kernels/formulas/index.h"

namespace sampan::cuda::device {

using formulas::Combine;

struct SelectionCall {
  Size outer;
  Size extent;
  Size inner;
  Divisor picks;
  Divisor row_packs;
  const Size* rows;
  void* whole;
  void* selected;
  Size* last_picks;  // for each of `extent`, the last pick that names it; null if none is named twice
  Combine combine;
};

#ifdef __CUDACC_RTC__

// Calls body(pick, its row, where its pack is in the whole, and among the selected, count).
template <int N, class Body>
void for_each_selected(const SelectionCall& call, Body body) {
  for_each_number(call.outer * call.picks.value * call.row_packs.value, [&](Size pack) {
    const Size number = pack / call.row_packs;
    const Size column = (pack - number * call.row_packs.value) * N;
    const Size outer = number / call.picks;
    const Size pick = number - outer * call.picks.value;
    const Size row = call.rows[pick];
    body(pick, row, (outer * call.extent + row) * call.inner + column, number * call.inner + column,
         static_cast<int>(lesser<Size>(N, call.inner - column)));
  });
}

template <class T>
void gather_rows(const SelectionCall& call) {
  constexpr int N = pack_width(sizeof(T));
  for_each_selected<N>(call, [&](Size, Size row, Size from, Size to, int count) {
    write(static_cast<T*>(call.selected) + to, 1, count,
          row < 0 ? Pack<T, N>{} : read<T, N>(static_cast<const T*>(call.whole) + from, 1, count));
  });
}

inline void find_last_picks(const SelectionCall& call) {
  for_each_number(call.picks.value, [&](Size pick) {
    if (call.rows[pick] >= 0) atomicMax(call.last_picks + call.rows[pick], pick);
  });
}

template <class T>
void assign_rows(const SelectionCall& call) {
  constexpr int N = pack_width(sizeof(T));
  for_each_selected<N>(call, [&](Size pick, Size row, Size to, Size from, int count) {
    if (row < 0 || (call.last_picks != nullptr && call.last_picks[row] != pick)) return;
    write(static_cast<T*>(call.whole) + to, 1, count,
          read<T, N>(static_cast<const T*>(call.selected) + from, 1, count));
  });
}

template <class T>
T combined(Combine how, T old, T value) {
  switch (how) {
    case Combine::add: return formulas::combined<Combine::add>(old, value);
    case Combine::multiply: return formulas::combined<Combine::multiply>(old, value);
    case Combine::minimum: return formulas::combined<Combine::minimum>(old, value);
    default: return formulas::combined<Combine::maximum>(old, value);
  }
}

// `Raw` is the unsigned type of T's size.
template <class Raw, class T>
void combine_by_swapping(Combine how, T* target, T value) {
  Raw seen = *reinterpret_cast<Raw*>(target);
  for (;;) {
    const Raw wanted = formulas::same_bits<Raw>(combined(how, formulas::same_bits<T>(seen), value));
    const Raw found = atomicCAS(reinterpret_cast<Raw*>(target), seen, wanted);
    if (found == seen) return;
    seen = found;
  }
}

// T is float, double or Size. Values that meet in one place come in any order.
template <class T, class Value>
void combine_rows(const SelectionCall& call) {
  for_each_selected<1>(call, [&](Size, Size row, Size to, Size from, int) {
    if (row < 0) return;
    const T value = convert<T>(static_cast<const Value*>(call.selected)[from]);
    T* const target = static_cast<T*>(call.whole) + to;
    if (call.combine != Combine::add) {
      if constexpr (sizeof(T) == 4)
        return combine_by_swapping<Word>(call.combine, target, value);
      else
        return combine_by_swapping<Bits>(call.combine, target, value);
    }
    if constexpr (kIsFloat<T>) {
      atomicAdd(target, value);
    } else {
      atomicAdd(reinterpret_cast<Bits*>(target), static_cast<Bits>(value));
    }
  });
}

// A thread takes all picks for one column, which is slow and repeats to the bit.
template <class T, class Value>
void combine_rows_in_order(const SelectionCall& call) {
  for_each_number(call.outer * call.inner, [&](Size line) {
    const Size outer = line / call.row_packs;
    T* const whole = static_cast<T*>(call.whole) + line + outer * (call.extent - 1) * call.inner;
    const Value* const values =
        static_cast<const Value*>(call.selected) + line + outer * (call.picks.value - 1) * call.inner;
    for (Size pick = 0; pick < call.picks.value; ++pick) {
      const Size at = call.rows[pick] * call.inner;
      if (at >= 0) whole[at] = combined(call.combine, whole[at], convert<T>(values[pick * call.inner]));
    }
  });
}

#endif

}  // namespace sampan::cuda::device

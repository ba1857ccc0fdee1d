#pragma once

// Reductions along lines.

#include "kernels/formulas/reduction.h"
#include "lines.cuh"

namespace sampan::cuda::device {

struct ReduceCall {
  Lines lines;
  const void* x;
  Array out;
  Size divisor;
  bool squares;  // each element first
};

struct ExtremeCall {
  Lines lines;
  const void* x;
  const Size* candidates;  // if not null, the lines are of these positions in those of x
  Size size;               // of the lines of x
  Size* out;
  bool largest;
};

#ifdef __CUDACC_RTC__

template <class T, class Method, class State>
void reduce(const ReduceCall& call) {
  constexpr int N = pack_width(sizeof(T));
  for_each_line(call.lines, [&](const Line& line) {
    Pack<State, N> totals;
    unrolled<N>([&](int j) { totals[j] = Method::template neutral<State>(); });
    line.each<N>([&](Size k, int count) {
      Pack<State, N> values = line.read<State, N, T>(call.x, k, count);
      unrolled<N>([&](int j) {
        if constexpr (kIsFloat<State>) values[j] = call.squares ? values[j] * values[j] : values[j];
        if (j < count) totals[j] = Method::merge(totals[j], values[j]);
      });
    });
    State total = totals[0];
    unrolled<N - 1>([&](int j) { total = Method::merge(total, totals[j + 1]); });
    total = line.combine(total, [](State a, State b) { return Method::merge(a, b); });
    if constexpr (!kSame<State, bool>) total = call.divisor == 1 ? total : total / static_cast<State>(call.divisor);
    if (line.leads()) put(call.out, line.number, total);
  });
}

template <class T>
void find_extreme(const ExtremeCall& call) {
  using Value = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  struct Best {
    Size position;  // negative while there is none
    Value value;
  };
  const auto better = [largest = call.largest](Best a, Best b) {
    if (a.position < 0 || b.position < 0) return a.position < 0 ? b : a;
    const Best earlier = a.position < b.position ? a : b;
    const Best later = a.position < b.position ? b : a;
    const bool replaces = largest ? formulas::replaces_first_extreme<formulas::Maximum>(later.value, earlier.value)
                                  : formulas::replaces_first_extreme<formulas::Minimum>(later.value, earlier.value);
    return replaces ? later : earlier;
  };
  for_each_line(call.lines, [&](const Line& line) {
    Best best{-1, Value{}};
    if (call.candidates == nullptr) {
      line.each<N>([&](Size k, int count) {
        const Pack<Value, N> values = line.read<Value, N, T>(call.x, k, count);
        unrolled<N>([&](int j) { best = better(best, {j < count ? k + j : -1, values[j]}); });
      });
    } else {
      const Size outer = line.whole / call.lines.inner;
      const T* x = static_cast<const T*>(call.x) + line.whole + outer * (call.size - 1) * line.step;
      line.each<1>([&](Size k, int) {
        const Size position = call.candidates[line.origin + k * line.step];
        best = better(best, {position, widen(x[position * line.step])});
      });
    }
    best = line.combine(best, better);
    if (line.leads()) call.out[line.number] = best.position;
  });
}

#endif

}  // namespace sampan::cuda::device

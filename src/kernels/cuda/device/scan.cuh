#pragma once

// Running results along lines.

#include "kernels/formulas/reduction.h"
#include "lines.cuh"

namespace sampan::cuda::device {

struct ScanCall {
  Lines lines;
  const void* x;
  void* out;  // null in the first of two passes over lines in parts
  void* part_totals;
  bool reverse;
};

// Each line is one thread's.
struct InOrderCall {
  Lines lines;
  const void* x;
  const void* factor;
  void* out;
  bool reverse;
  bool largest;
};

#ifdef __CUDACC_RTC__

template <class T, class Out, class Method, class State>
void scan(const ScanCall& call) {
  constexpr int N = pack_width(sizeof(T));
  const auto neutral = Method::template neutral<State>();
  const auto merge = [](State a, State b) { return Method::merge(a, b); };
  auto* part_totals = static_cast<State*>(call.part_totals);
  for_each_line(call.lines, [&](Line line) {
    State carried = neutral;
    if (call.out != nullptr && part_totals != nullptr) {
      // Each member takes a run of the parts before this one, which keeps them in order.
      const Size earlier = line.begin / call.lines.part_size;
      const Size share = (earlier + line.team - 1) / line.team;
      for (Size part = line.rank * share; part < lesser(earlier, (line.rank + 1) * share); ++part) {
        carried = merge(carried, part_totals[line.number - (earlier - part) * line.step]);
      }
      carried = line.combine(carried, merge);
    }
    if (call.reverse) {
      line.origin += (call.lines.size - 1) * line.step;
      line.step = -line.step;
    }
    for (Size done = 0; done < call.lines.part_size; done += line.team * N) {
      const Size k = line.begin + done + line.rank * N;
      const int count = k < line.end ? static_cast<int>(lesser<Size>(N, line.end - k)) : 0;
      Pack<State, N> values = {};
      if (count > 0) values = line.read<State, N, T>(call.x, k, count);
      State own = neutral;
      unrolled<N>([&](int j) { values[j] = own = j < count ? merge(own, values[j]) : own; });
      State before = neutral;
      const State total = line.combine(own, merge, &before);
      before = merge(carried, before);
      carried = merge(carried, total);
      unrolled<N>([&](int j) { values[j] = merge(before, values[j]); });
      if (count > 0 && call.out != nullptr) line.write<Out>(call.out, k, count, values);
    }
    if (call.out == nullptr && line.leads()) part_totals[line.number] = carried;
  });
}

template <class T>
void linear_recurrence(const InOrderCall& call) {
  for_each_line(call.lines, [&](const Line& line) {
    double result = 0;
    line.each<1>([&](Size k, int) {
      const Size at = line.origin + (call.reverse ? line.end - 1 - k : k) * line.step;
      const double term = convert<double>(static_cast<const T*>(call.x)[at]);
      const double factor = convert<double>(static_cast<const T*>(call.factor)[at]);
      result = k == 0 ? term : formulas::next_in_recurrence(result, factor, term);
      static_cast<T*>(call.out)[at] = convert<T>(result);
    });
  });
}

template <class T>
void running_extreme_position(const InOrderCall& call) {
  for_each_line(call.lines, [&](const Line& line) {
    Wide<T> best = {};
    Size position = 0;
    line.each<1>([&](Size k, int) {
      const Size at = line.origin + k * line.step;
      const Wide<T> value = widen(static_cast<const T*>(call.x)[at]);
      if (k == 0 || formulas::replaces_last_extreme(call.largest, value, best)) {
        best = value;
        position = k;
      }
      static_cast<Size*>(call.out)[at] = position;
    });
  });
}

#endif

}  // namespace sampan::cuda::device

#pragma once

// Loops whose body is written once and serves both whole vectors and the tail.

#include <utility>

#include "kernels/cpu/simd/vector_math.h"

// Defines the tables that SAMPAN_DECLARE_LOOPS declared, from a variable template.
#if SAMPAN_VECTOR_BYTES == 16
#define SAMPAN_DEFINE_LOOPS(Loops, table)                   \
  constinit const Loops<float> k##Loops##32 = table<float>; \
  constinit const Loops<double> k##Loops##64 = table<double>
#else
#define SAMPAN_DEFINE_LOOPS(Loops, table) constinit const Loops<float> k##Loops##32 = table<float>
#endif

namespace sampan::cpu::SAMPAN_ISA {

template <class T>
inline constexpr T kInfinite = static_cast<T>(__builtin_inf());

template <class T>
inline Vec<T> lane_numbers() {
  static constexpr T numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers);
}

// Lane i of the result is lane source(i) of a and b laid end to end.
template <class T, auto source>
[[gnu::always_inline]] inline Vec<T> shuffle(Vec<T> a, Vec<T> b) {
  return [&]<int... i>(std::integer_sequence<int, i...>) -> Vec<T> {
    return __builtin_shufflevector(a, b, source(i)...);
  }(std::make_integer_sequence<int, kLanes<T>>{});
}

template <int distance>
constexpr int partner_lane(int i) {
  return i ^ distance;
}

// Combines the lanes pairwise, and leaves the result in all of them.
template <class T, int distance = kLanes<T> / 2, class Combine>
[[gnu::always_inline]] inline Vec<T> across_lanes(Vec<T> v, Combine combine) {
  v = combine(v, shuffle<T, partner_lane<distance>>(v, v));
  if constexpr (distance > 1) v = across_lanes<T, distance / 2>(v, combine);
  return v;
}

template <class T>
[[gnu::always_inline]] inline T add_lanes(Vec<T> v) {
  return across_lanes<T>(v, [](Vec<T> a, Vec<T> b) { return a + b; })[0];
}

template <class T>
struct WholeVector {
  static constexpr int64_t count = kLanes<T>;

  Vec<T> read(const T* source) const { return load(source); }
  void write(T* target, Vec<T> v) const { store(target, v); }
  Vec<T> fill_rest(Vec<T> v, T) const { return v; }
};

// Reads give zero in the lanes from `count` on.
template <class T>
struct PartialVector {
  int64_t count;

  Vec<T> read(const T* source) const { return load_partial(source, count); }
  void write(T* target, Vec<T> v) const { store_partial(target, v, count); }
  Vec<T> fill_rest(Vec<T> v, T value) const { return lane_numbers<T>() < static_cast<T>(count) ? v : splat(value); }
};

// Calls body(i, part) for each vector of [begin, end), where `part` is a WholeVector or a PartialVector.
template <class T, class Body>
[[gnu::always_inline, gnu::flatten]] inline void for_each_vector(int64_t begin, int64_t end, Body body) {
  int64_t i = begin;
  for (; i + kLanes<T> <= end; i += kLanes<T>) body(i, WholeVector<T>{});
  if (i < end) body(i, PartialVector<T>{end - i});
}

// How many elements are added in the element type before their sum moves to a double.
inline constexpr int64_t kSumBlock = 1024;

// Adds up the lanes of term(i, part) over [0, count). Unused lanes must be zero. A cheap term needs several `chains` of
// additions, or it waits on their latency.
template <class T, int chains = 4, class Term>
[[gnu::always_inline]] inline double sum_vectors(int64_t count, Term term) {
  double total = 0;
  for (int64_t i = 0; i < count;) {
    const int64_t end = smaller(i + kSumBlock, count);
    Vec<T> sums[chains] = {};
    for (; chains > 1 && i + chains * kLanes<T> <= end; i += chains * kLanes<T>) {
#pragma GCC unroll 4
      for (int k = 0; k < chains; ++k) sums[k] += term(i + k * kLanes<T>, WholeVector<T>{});
    }
#pragma GCC unroll 4
    for (int k = 1; k < chains; ++k) sums[0] += sums[k];
    for_each_vector<T>(i, end, [&](int64_t j, auto part) { sums[0] += term(j, part); });
    total += add_lanes<T>(sums[0]);
    i = end;
  }
  return total;
}

// The functions of vector_math.h for either float type. float64 goes a lane at a time.
template <class T>
[[gnu::always_inline]] inline Vec<T> log_lanes(Vec<T> v) {
  if constexpr (sizeof(T) == 4) {
    return log(v);
  } else {
    for (int i = 0; i < kLanes<T>; ++i) v[i] = __builtin_log(v[i]);
    return v;
  }
}

template <class T>
inline Vec<T> sqrt_lanes(Vec<T> v) {
  if constexpr (sizeof(T) == 4) {
    return sqrt(v);
  } else {
    for (int i = 0; i < kLanes<T>; ++i) v[i] = __builtin_sqrt(v[i]);
    return v;
  }
}

}  // namespace sampan::cpu::SAMPAN_ISA

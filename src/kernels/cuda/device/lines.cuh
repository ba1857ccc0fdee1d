#pragma once

// A contiguous tensor seen as [outer, size, inner], with a team of threads on each line along the middle axis.
//
// Neighbouring threads always touch neighbouring memory: where lines are consecutive they share one, and otherwise they
// take neighbouring lines. Long lines may be cut into parts, whose results are laid out as [outer, parts, inner].

#include "elements.cuh"

namespace sampan::cuda::device {

[[maybe_unused]] constexpr int kWarp = 32;

struct Lines {
  Size count;  // of parts of lines, in all
  Size size;
  Size part_size;
  Divisor parts;
  Divisor inner;
  int team_bits;
};

#ifdef __CUDACC_RTC__

template <class T>
T from_other_lane(T value, int flipped_bit) {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  Word words[kWords] = {};
  memcpy(words, &value, sizeof(T));
  unrolled<kWords>([&](int j) { words[j] = __shfl_xor_sync(0xffffffffU, words[j], flipped_bit); });
  memcpy(&value, words, sizeof(T));
  return value;
}

// One thread's view of its team's part of a line. A team that has none gets an empty one, since all threads of a block
// must come to each `combine`.
struct Line {
  bool exists;
  Size number;  // among the parts of all lines
  Size whole;   // among whole lines
  Size origin;  // where element 0 of the whole line is
  Size step;
  Size begin;
  Size end;
  int rank;  // in the team
  int team;
  int spacing;  // of the team's threads

  bool leads() const { return exists && rank == 0; }

  // Calls body(position in the line, count) for this thread's packs.
  template <int N, class Body>
  void each(Body body) const {
#pragma unroll 1
    for (Size k = begin + rank * N; k < end; k += team * N) body(k, static_cast<int>(lesser<Size>(N, end - k)));
  }
  template <class To, int N, class T>
  Pack<To, N> read(const void* data, Size k, int count) const {
    return device::read<To, N>(static_cast<const T*>(data) + origin + k * step, step, count);
  }
  template <class T, class From, int N>
  void write(void* data, Size k, int count, const Pack<From, N>& values) const {
    device::write(static_cast<T*>(data) + origin + k * step, step, count, values);
  }

  // The values of the team, combined in the order of rank. Every member gets the same bits. `before` takes in, on its
  // left, those of the members below this one.
  template <class T, class Combine>
  T combine(T total, Combine merge, T* before = nullptr) const {
    const int thread = threadIdx.x;
    const int span = spacing * team;
#pragma unroll 1
    for (int bit = spacing; bit < span && bit < kWarp; bit *= 2) {
      const T other = from_other_lane(total, bit);
      const bool is_upper = (thread & bit) != 0;
      if (before != nullptr && is_upper) *before = merge(other, *before);
      total = merge(is_upper ? other : total, is_upper ? total : other);
    }
    if (team == 1 || span <= kWarp) return total;
    __shared__ T totals[kThreads];
    totals[thread] = total;
    __syncthreads();
    const int apart = spacing > kWarp ? spacing : kWarp;
    const int first = thread & ~(span - apart);
    total = totals[first];
#pragma unroll 1
    for (int member = first + apart; member < first + span; member += apart) {
      if (before != nullptr && member == thread) *before = merge(total, *before);
      total = merge(total, totals[member]);
    }
    __syncthreads();
    return total;
  }
  template <class T>
  T sum(T value) const {
    return combine(value, [](T a, T b) { return a + b; });
  }
};

template <class Body>
void for_each_line(const Lines& lines, Body body) {
  const int thread = threadIdx.x;
  const int teams = kThreads >> lines.team_bits;
  const bool is_consecutive = lines.inner.value == 1;
  Line line;
  line.step = lines.inner.value;
  line.team = 1 << lines.team_bits;
  line.spacing = is_consecutive ? 1 : teams;
  line.rank = is_consecutive ? thread & (line.team - 1) : thread / teams;
  const int own_team = is_consecutive ? thread >> lines.team_bits : thread & (teams - 1);
#pragma unroll 1
  for (Size first = Size{blockIdx.x} * teams; first < lines.count; first += Size{gridDim.x} * teams) {
    line.exists = first + own_team < lines.count;
    line.number = line.exists ? first + own_team : 0;
    const Size slab = line.number / lines.inner;
    const Size column = line.number - slab * lines.inner.value;
    const Size outer = slab / lines.parts;
    line.whole = outer * lines.inner.value + column;
    line.origin = outer * lines.size * lines.inner.value + column;
    line.begin = (slab - outer * lines.parts.value) * lines.part_size;
    line.end = line.exists ? lesser(line.begin + lines.part_size, lines.size) : 0;
    body(line);
  }
}

template <class T>
struct Pair {
  T first;
  T second;

  Pair operator+(Pair other) const { return {first + other.first, second + other.second}; }
};

#endif

}  // namespace sampan::cuda::device

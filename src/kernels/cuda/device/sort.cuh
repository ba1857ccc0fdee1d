#pragma once

// Batcher's bitonic sort of each line, and searching sorted lines.

#include "elements.cuh"
#include "kernels/formulas/sort.h"

namespace sampan::cuda::device {

constexpr int kSortTile = 1024;

using formulas::SortEntry;

// Between a tensor [outer, size, inner] and its lines of entries, each padded to a power of two.
struct EntriesCall {
  Size count;  // of entries to make, or of results to take
  const void* x;
  Size size;
  Divisor inner;
  Divisor padded;
  SortEntry* entries;
  bool descending;
  Divisor kept;
  void* out;  // null to make the entries
  Size* indices;
};

// The steps of the network from (span, distance) on: all up to `last_span` if the distance is within a tile, else one.
struct SortCall {
  SortEntry* entries;
  Size count;
  Size padded;
  Size span;
  Size distance;
  Size last_span;
  SortEntry* winners;  // where the first `kept` of each tile go
  int kept;
};

struct SearchCall {
  Size count;
  const void* sequence;
  const void* values;
  Size size;
  Divisor row_values;
  bool right;
  Size* out;
};

#ifdef __CUDACC_RTC__

template <class T>
void sort_entries(const EntriesCall& call) {
  const auto element = [&](Size line, Size position) {
    return static_cast<const T*>(call.x)[line + (line / call.inner * (call.size - 1) + position) * call.inner.value];
  };
  for_each_number(call.count, [&](Size i) {
    if (call.out == nullptr) {
      const Size position = i % call.padded;
      call.entries[i] = position < call.size
                            ? formulas::sort_entry(widen(element(i / call.padded, position)), position, call.descending)
                            : SortEntry{~Bits{0}, position};
      return;
    }
    const Size line = i / call.inner / call.kept * call.inner.value + i % call.inner;
    const Size position = call.entries[line * call.padded.value + i / call.inner % call.kept].position;
    call.indices[i] = position;
    static_cast<T*>(call.out)[i] = element(line, position);
  });
}

inline void sort_steps(const SortCall& call) {
  // `entries` starts at entry number `origin`.
  const auto order_pair = [&](SortEntry* entries, Size origin, Size pair, Size span, Size distance) {
    const Size low = 2 * pair - (pair & (distance - 1));
    const SortEntry a = entries[low];
    const SortEntry b = entries[low + distance];
    if ((a < b) == (((origin + low) & (call.padded - 1) & span) == 0)) return;
    entries[low] = b;
    entries[low + distance] = a;
  };
  if (call.distance >= kSortTile) {
    return for_each_number(call.count / 2,
                           [&](Size pair) { order_pair(call.entries, 0, pair, call.span, call.distance); });
  }
  __shared__ SortEntry tile[kSortTile];
  for (Size origin = Size{blockIdx.x} * kSortTile; origin < call.count; origin += Size{gridDim.x} * kSortTile) {
    const int size = static_cast<int>(lesser<Size>(kSortTile, call.count - origin));
    for (int i = threadIdx.x; i < size; i += kThreads) tile[i] = call.entries[origin + i];
    __syncthreads();
    for (Size span = call.span; span <= call.last_span; span *= 2) {
      for (Size distance = lesser<Size>(span, kSortTile) / 2; distance > 0; distance /= 2) {
        for (int pair = threadIdx.x; pair < size / 2; pair += kThreads) order_pair(tile, origin, pair, span, distance);
        __syncthreads();
      }
    }
    for (int i = threadIdx.x; i < lesser(size, call.kept); i += kThreads)
      call.winners[origin / kSortTile * call.kept + i] = tile[i];
  }
}

template <class T>
void search_sorted(const SearchCall& call) {
  for_each_number(call.count, [&](Size i) {
    const T* row = static_cast<const T*>(call.sequence) + i / call.row_values * call.size;
    const Bits key = formulas::sort_key(widen(static_cast<const T*>(call.values)[i]));
    Size low = 0;
    for (Size high = call.size; low < high;) {
      const Size middle = (low + high) / 2;
      const Bits found = formulas::sort_key(widen(row[middle]));
      if (found < key || (call.right && found == key)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    call.out[i] = low;
  });
}

#endif

}  // namespace sampan::cuda::device

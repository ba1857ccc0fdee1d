#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/index.h"
#include "kernels/formulas/sort.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrainElements = 4096;
// From this length a radix sort beats comparing.
constexpr int64_t kRadixLength = 96;
// A heap is used when it holds at most this fraction of the line, so that most elements pass it by.
constexpr int64_t kHeapFraction = 16;

using Entry = formulas::SortEntry;

template <class T>
void read_keys(const Tensor& x, int64_t first, int64_t step, bool descending, std::vector<Entry>& entries) {
  const T* line = x.data<T>() + first;
  for (int64_t i = 0, length = std::ssize(entries); i < length; ++i)
    entries[i] = formulas::sort_entry(line[i * step], i, descending);
}

// Least significant byte first. A byte that all keys share is skipped, as are the upper four of a float32.
void radix_sort(std::vector<Entry>& entries, std::vector<Entry>& spare) {
  uint64_t varying = 0;
  for (const Entry& entry : entries) varying |= entry.key ^ entries[0].key;
  spare.resize(entries.size());
  for (int shift = 0; shift < 64; shift += 8) {
    if (((varying >> shift) & 0xffU) == 0) continue;
    size_t next[256] = {};
    for (const Entry& entry : entries) ++next[(entry.key >> shift) & 0xffU];
    size_t total = 0;
    for (size_t& slot : next) total += std::exchange(slot, total);
    for (const Entry& entry : entries) spare[next[(entry.key >> shift) & 0xffU]++] = entry;
    entries.swap(spare);
  }
}

// Fills each line of `out` along `axis` with the first elements of that line of `x` in order.
void order_lines(const Context& context, const Tensor& x, int64_t axis, bool descending, const Tensor& out,
                 const Tensor& indices) {
  const int64_t length = x.rank() == 0 ? 1 : x.size(axis);
  const int64_t kept = x.rank() == 0 ? 1 : out.size(axis);
  const int64_t inner = x.rank() == 0 ? 1 : contiguous_strides(x.shape())[normalize_axis(axis, x.rank())];
  const int64_t item = item_size(x.dtype());
  const DType dtype = is_half(x.dtype()) ? DType::float32 : (is_floating(x.dtype()) ? x.dtype() : DType::int64);
  const Tensor source = contiguous_as(context, x, dtype);
  const auto read =
      dtype == DType::float32 ? read_keys<float> : (dtype == DType::float64 ? read_keys<double> : read_keys<int64_t>);
  context.parallel_for(x.numel() / length, kGrainElements / length, [&](int64_t begin, int64_t end) {
    std::vector<Entry> entries(length);
    std::vector<Entry> spare;
    const std::byte* elements = x.bytes();
    std::byte* sorted = out.bytes();
    auto* positions = indices.data<int64_t>();
    for (int64_t line = begin; line < end; ++line) {
      const int64_t from = line / inner * length * inner + line % inner;
      const int64_t to = line / inner * kept * inner + line % inner;
      read(source, from, inner, descending, entries);
      if (kept <= length / kHeapFraction) {
        std::partial_sort(entries.begin(), entries.begin() + kept, entries.end());
      } else if (length < kRadixLength) {
        std::sort(entries.begin(), entries.end());
      } else {
        radix_sort(entries, spare);
      }
      for (int64_t i = 0; i < kept; ++i) {
        positions[to + i * inner] = entries[i].position;
        std::memcpy(sorted + (to + i * inner) * item, elements + (from + entries[i].position * inner) * item, item);
      }
    }
  });
}

}  // namespace

void sort(const Context& context, const Tensor& x, int64_t axis, bool descending, const Tensor& out,
          const Tensor& indices) {
  order_lines(context, x, axis, descending, out, indices);
}

void topk(const Context& context, const Tensor& x, Dim k, int64_t axis, bool largest, const Tensor& out,
          const Tensor& indices) {
  order_lines(context, x, axis, largest, out, indices);
}

}  // namespace sampan::cpu

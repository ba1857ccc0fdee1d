#include "kernels/cpu/declared/search.h"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/copy.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kSearchGrain = 2048;

struct Precedes {
  template <class T>
  bool operator()(T a, T b) const {
    return a < b || (b != b && a == a);
  }
};

// Halves without a branch, which on random values would be mispredicted at every other step.
template <class T, class IsBefore>
int64_t count_before(const T* row, int64_t length, IsBefore is_before) {
  if (length == 0) return 0;
  int64_t first = 0;
  for (; length > 1; length -= length / 2)
    first += -static_cast<int64_t>(is_before(row[first + length / 2 - 1])) & (length / 2);
  return first + (is_before(row[first]) ? 1 : 0);
}

template <class T>
void search_rows(const Context& context, const Tensor& sequence, const Tensor& values, bool right, const Tensor& out) {
  const int64_t length = sequence.size(-1);
  const int64_t per_row = sequence.rank() == 1 ? values.numel() : values.size(-1);
  const T* rows = sequence.data<T>();
  const T* wanted = values.data<T>();
  auto* counts = out.data<int64_t>();
  context.parallel_for(values.numel(), kSearchGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const T* row = rows + i / per_row * length;
      const T value = wanted[i];
      if (value != value) {
        counts[i] = right ? length : count_before(row, length, [](T item) { return item == item; });
      } else {
        counts[i] = right ? count_before(row, length, [=](T item) { return item <= value; })
                          : count_before(row, length, [=](T item) { return item < value; });
      }
    }
  });
}

template <class T>
void order_rows(const Tensor& x, int64_t* order) {
  const int64_t width = x.size(1);
  const T* rows = x.data<T>();
  std::iota(order, order + x.size(0), 0);
  std::stable_sort(order, order + x.size(0), [=](int64_t a, int64_t b) {
    return std::lexicographical_compare(rows + a * width, rows + (a + 1) * width, rows + b * width,
                                        rows + (b + 1) * width, Precedes());
  });
}

}  // namespace

void searchsorted(const Context& context, const Tensor& sequence, const Tensor& values, bool right, const Tensor& out) {
  if (sequence.dtype() == DType::float32 && values.dtype() == DType::float32) {
    return search_rows<float>(context, sequence, values, right, out);
  }
  const DType dtype = is_floating(sequence.dtype()) || is_floating(values.dtype()) ? DType::float64 : DType::int64;
  const auto search = dtype == DType::float64 ? search_rows<double> : search_rows<int64_t>;
  search(context, contiguous_as(context, sequence, dtype), contiguous_as(context, values, dtype), right, out);
}

void row_order(const Context& context, const Tensor& x, const Tensor& out) {
  if (is_floating(x.dtype())) return order_rows<double>(contiguous_as(context, x, DType::float64), out.data<int64_t>());
  order_rows<int64_t>(contiguous_as(context, x, DType::int64), out.data<int64_t>());
}

Tensor bincount(const Context& context, const Tensor& x, Dim minlength) {
  const Tensor wide = contiguous_as(context, x, DType::int64);
  const int64_t* bins = wide.data<int64_t>();
  int64_t last = minlength.value() - 1;
  for (int64_t i = 0; i < wide.numel(); ++i) {
    check(bins[i] >= 0, "x cannot hold negative numbers, but element {} is {}.", i, bins[i]);
    last = std::max(last, bins[i]);
  }
  Tensor out = Tensor::empty({Dim(last) + 1}, DType::int64);
  auto* counts = out.data<int64_t>();
  std::fill_n(counts, out.numel(), 0);
  for (int64_t i = 0; i < wide.numel(); ++i) ++counts[bins[i]];
  return out;
}

}  // namespace sampan::cpu

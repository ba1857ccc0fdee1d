// Each scan runs in the widest type of its kind, so that a running result is rounded only once.

#include "kernels/cpu/declared/scan.h"

#include <complex>

#include "kernels/cpu/around_axis.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/partition.h"
#include "kernels/formulas/reduction.h"

namespace sampan::cpu {
namespace {

using Complex = std::complex<double>;

constexpr int64_t kGrain = 16384;

DType widest(DType dtype) {
  return is_complex(dtype) ? DType::complex128 : (is_floating(dtype) ? DType::float64 : DType::int64);
}

// Calls start(at) for the first element of each line, and then advance(at, before) for the others in order.
template <class Start, class Advance>
void walk(const Context& context, const Tensor& x, int64_t axis, bool reverse, Start start, Advance advance) {
  const AroundAxis lines(x, axis);
  const int64_t step = reverse ? -lines.inner : lines.inner;
  context.parallel_for(lines.outer, items_in(kGrain, lines.size * lines.inner), [&](int64_t begin, int64_t end) {
    for (int64_t slab = begin; slab < end; ++slab) {
      int64_t row = (slab * lines.size + (reverse ? lines.size - 1 : 0)) * lines.inner;
      for (int64_t at = row; at < row + lines.inner; ++at) start(at);
      for (int64_t i = 1; i < lines.size; ++i) {
        row += step;
        for (int64_t at = row; at < row + lines.inner; ++at) advance(at, at - step);
      }
    }
  });
}

// result[at] = combine(result[before], x[at], at)
template <class T, class Combine>
void scan(const Context& context, const Tensor& x, int64_t axis, bool reverse, const Tensor& out, Combine combine) {
  const DType dtype = widest(x.dtype());
  const Tensor wide = contiguous_as(context, x, dtype);
  const Tensor result = out.dtype() == dtype ? out : Tensor::empty(out.shape(), dtype);
  const T* values = wide.data<T>();
  T* results = result.data<T>();
  walk(
      context, x, axis, reverse, [=](int64_t at) { results[at] = values[at]; },
      [=](int64_t at, int64_t before) { results[at] = combine(results[before], values[at], at); });
  if (!result.is(out)) copy(context, result, out);
}

template <class T>
void recur(const Context& context, const T* factors, const Tensor& term, int64_t axis, bool reverse,
           const Tensor& out) {
  scan<T>(context, term, axis, reverse, out,
          [=](T sofar, T value, int64_t at) { return formulas::next_in_recurrence(sofar, factors[at], value); });
}

template <class T>
void find_running_extremes(const Context& context, const Tensor& x, int64_t axis, bool largest, int64_t* positions) {
  const T* values = x.data<T>();
  const int64_t inner = AroundAxis(x, axis).inner;
  // Each place first holds how far behind it the extreme lies.
  walk(
      context, x, axis, false, [=](int64_t at) { positions[at] = 0; },
      [=](int64_t at, int64_t before) {
        const T best = values[before - positions[before] * inner];
        const bool wins = formulas::replaces_last_extreme(largest, values[at], best);
        positions[at] = wins ? 0 : positions[before] + 1;
      });
  const int64_t size = AroundAxis(x, axis).size;
  for (int64_t row = 0, at = 0; at < x.numel(); row = row + 1 == size ? 0 : row + 1) {
    for (const int64_t end = at + inner; at < end; ++at) positions[at] = row - positions[at];
  }
}

}  // namespace

void linear_recurrence(const Context& context, const Tensor& factor, const Tensor& term, int64_t axis, bool reverse,
                       const Tensor& out) {
  const Tensor factors = contiguous_as(context, factor, widest(factor.dtype()));
  if (is_complex(out.dtype())) return recur(context, factors.data<Complex>(), term, axis, reverse, out);
  recur(context, factors.data<double>(), term, axis, reverse, out);
}

void cumprod(const Context& context, const Tensor& x, int64_t axis, const Tensor& out) {
  const auto multiply = [](auto sofar, auto value, int64_t) { return formulas::Product::merge(sofar, value); };
  if (is_complex(x.dtype())) return scan<Complex>(context, x, axis, false, out, multiply);
  if (is_floating(x.dtype())) return scan<double>(context, x, axis, false, out, multiply);
  scan<int64_t>(context, x, axis, false, out, multiply);
}

void logcumsumexp(const Context& context, const Tensor& x, int64_t axis, const Tensor& out) {
  scan<double>(context, x, axis, false, out,
               [](double sofar, double value, int64_t) { return formulas::LogSumExp::merge(sofar, value); });
}

void running_extreme_position(const Context& context, const Tensor& x, int64_t axis, bool largest, const Tensor& out) {
  const Tensor wide = contiguous_as(context, x, widest(x.dtype()));
  if (is_floating(x.dtype())) return find_running_extremes<double>(context, wide, axis, largest, out.data<int64_t>());
  find_running_extremes<int64_t>(context, wide, axis, largest, out.data<int64_t>());
}

}  // namespace sampan::cpu

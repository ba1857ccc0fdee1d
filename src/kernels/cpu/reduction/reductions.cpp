#include <algorithm>
#include <complex>
#include <functional>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/elementwise.h"
#include "kernels/cpu/declared/reduction.h"
#include "kernels/cpu/reduction/reduce.h"

namespace sampan::cpu {
namespace {

struct Max {
  template <class T>
  T operator()(T a, T b) const {
    return a > b || a != a ? a : b;
  }
};
struct Min {
  template <class T>
  T operator()(T a, T b) const {
    return a < b || a != a ? a : b;
  }
};

// Independent totals hide the latency of the operation, and let the compiler use vectors.
template <class T, class Op>
void reduce_rows(const void* source, int64_t count, int64_t length, void* out) {
  constexpr int64_t kTotals = 64 / sizeof(T);
  const T* x = static_cast<const T*>(source);
  for (int64_t row = 0; row < count; ++row, x += length) {
    T total = x[0];
    int64_t i = 1;
    if (length >= 2 * kTotals) {
      T totals[kTotals];
      std::copy_n(x, kTotals, totals);
      for (i = kTotals; i + kTotals <= length; i += kTotals) {
        for (int64_t j = 0; j < kTotals; ++j) totals[j] = Op()(totals[j], x[i + j]);
      }
      total = totals[0];
      for (int64_t j = 1; j < kTotals; ++j) total = Op()(total, totals[j]);
    }
    for (; i < length; ++i) total = Op()(total, x[i]);
    static_cast<T*>(out)[row] = total;
  }
}

template <class T, class Op>
void reduce_columns(const void* source, int64_t count, int64_t stride, int64_t width, void* out) {
  const T* __restrict x = static_cast<const T*>(source);
  T* __restrict totals = static_cast<T*>(out);
  std::copy_n(x, width, totals);
  for (int64_t row = 1; row < count; ++row) {
    for (int64_t i = 0; i < width; ++i) totals[i] = Op()(totals[i], x[row * stride + i]);
  }
}

template <class T, class Op>
constexpr Reducer kReducer{reduce_rows<T, Op>, reduce_columns<T, Op>};

// A reducer, and the dtype that it works in.
struct Method {
  const Reducer& reducer;
  DType dtype;
};

template <class Op>
Method arithmetic_method(DType dtype) {
  if (is_complex(dtype)) return {kReducer<std::complex<double>, Op>, DType::complex128};
  if (is_floating(dtype)) return {kReducer<double, Op>, DType::float64};
  return {kReducer<uint64_t, Op>, DType::int64};  // unsigned, so that overflow wraps
}

Method sum_method(DType dtype) {
  if (dtype == DType::float32) return {SAMPAN_SELECT(kFloatSum), dtype};
  return arithmetic_method<std::plus<>>(dtype);
}

template <class Op>
Method extreme_method(DType dtype, const Reducer& for_floats) {
  if (dtype == DType::float32) return {for_floats, dtype};
  if (dtype == DType::float64) return {kReducer<double, Op>, dtype};
  if (dtype == DType::boolean || dtype == DType::uint8) return {kReducer<uint8_t, Op>, dtype};
  return {kReducer<int64_t, Op>, DType::int64};
}

// `finish` is given the result in the method's dtype.
void run(
    const Context& context, Method method, const Tensor& x, AxisSet axes, int identity, const Tensor& out,
    FunctionRef<void(const Tensor&)> finish = [](const Tensor&) {}) {
  const Tensor result = out.dtype() == method.dtype ? out : Tensor::empty(out.shape(), method.dtype, out.device());
  if (x.numel() == 0) {
    copy(context, Tensor::number(identity), result);
  } else {
    reduce(context, method.reducer, contiguous_as(context, x, x.dtype()), axes, result);
  }
  finish(result);
  if (!result.is(out)) copy(context, result, out);
}

}  // namespace

void sum(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, sum_method(x.dtype()), x, {axis, x.rank()}, 0, out);
}

void sum_to(const Context& context, const Tensor& x, const Shape& shape, const Tensor& out) {
  AxisSet axes;
  for (int64_t back = 1; back <= x.rank(); ++back) {
    if (back > out.rank() || out.size(-back) == 1) axes.insert(x.rank() - back);
  }
  run(context, sum_method(x.dtype()), x, axes, 0, out);
}

void mean(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, sum_method(x.dtype()), x, {axis, x.rank()}, 0, out, [&](const Tensor& total) {
    if (x.dtype() == DType::boolean) return;  // any fraction but zero is true
    const Tensor count = contiguous_as(context, Tensor::number(x.numel() / out.numel()), total.dtype());
    (is_inexact(total.dtype()) ? divide : truncate_divide)(context, total, count, total);
  });
}

void prod(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, arithmetic_method<std::multiplies<>>(x.dtype()), x, {axis, x.rank()}, 1, out);
}

// The shape function lets no empty input reach these two.
void max(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, extreme_method<Max>(x.dtype(), SAMPAN_SELECT(kFloatMax)), x, {axis, x.rank()}, 0, out);
}

void min(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, extreme_method<Min>(x.dtype(), SAMPAN_SELECT(kFloatMin)), x, {axis, x.rank()}, 0, out);
}

void all(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, {kReducer<uint8_t, Min>, DType::boolean}, x, {axis, x.rank()}, 1, out);
}

void any(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, {kReducer<uint8_t, Max>, DType::boolean}, x, {axis, x.rank()}, 0, out);
}

}  // namespace sampan::cpu

#include <algorithm>
#include <complex>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/elementwise.h"
#include "kernels/cpu/declared/reduction.h"
#include "kernels/cpu/reduction/reduce.h"
#include "kernels/formulas/reduction.h"

namespace sampan::cpu {
namespace {

using formulas::Maximum, formulas::Minimum, formulas::Product, formulas::Sum;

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
        for (int64_t j = 0; j < kTotals; ++j) totals[j] = Op::merge(totals[j], x[i + j]);
      }
      total = totals[0];
      for (int64_t j = 1; j < kTotals; ++j) total = Op::merge(total, totals[j]);
    }
    for (; i < length; ++i) total = Op::merge(total, x[i]);
    static_cast<T*>(out)[row] = total;
  }
}

template <class T, class Op>
void reduce_columns(const void* source, int64_t count, int64_t stride, int64_t width, void* out) {
  const T* __restrict x = static_cast<const T*>(source);
  T* __restrict totals = static_cast<T*>(out);
  std::copy_n(x, width, totals);
  for (int64_t row = 1; row < count; ++row) {
    for (int64_t i = 0; i < width; ++i) totals[i] = Op::merge(totals[i], x[row * stride + i]);
  }
}

template <class T, class Op>
constexpr Reducer kReducer{reduce_rows<T, Op>, reduce_columns<T, Op>};

// A reducer, the dtype that it works in, and its result for no elements.
struct Method {
  const Reducer& reducer;
  DType dtype;
  int64_t neutral = 0;
};

template <class Op>
Method arithmetic_method(DType dtype) {
  const auto neutral = Op::template neutral<int64_t>();
  if (is_complex(dtype)) return {kReducer<std::complex<double>, Op>, DType::complex128, neutral};
  if (is_floating(dtype)) return {kReducer<double, Op>, DType::float64, neutral};
  return {kReducer<int64_t, Op>, DType::int64, neutral};
}

Method sum_method(DType dtype) {
  if (dtype == DType::float32) return {SAMPAN_SELECT(kFloatSum), dtype, Sum::neutral<int64_t>()};
  return arithmetic_method<Sum>(dtype);
}

template <class Op>
Method truth_method() {
  return {kReducer<uint8_t, Op>, DType::boolean, Op::template neutral<bool>()};
}

// It needs no neutral value, since the shape function refuses an empty input.
template <class Op>
Method extreme_method(DType dtype, const Reducer& for_floats) {
  if (dtype == DType::float32) return {for_floats, dtype};
  if (dtype == DType::float64) return {kReducer<double, Op>, dtype};
  if (dtype == DType::boolean || dtype == DType::uint8) return {kReducer<uint8_t, Op>, dtype};
  return {kReducer<int64_t, Op>, DType::int64};
}

// `finish` is given the result in the method's dtype.
void run(
    const Context& context, Method method, const Tensor& x, AxisSet axes, const Tensor& out,
    FunctionRef<void(const Tensor&)> finish = [](const Tensor&) {}) {
  const Tensor result = out.dtype() == method.dtype ? out : Tensor::empty(out.shape(), method.dtype, out.device());
  if (x.numel() == 0) {
    copy(context, Tensor::number(method.neutral), result);
  } else {
    reduce(context, method.reducer, contiguous_as(context, x, x.dtype()), axes, result);
  }
  finish(result);
  if (!result.is(out)) copy(context, result, out);
}

}  // namespace

void sum(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, sum_method(x.dtype()), x, {axis, x.rank()}, out);
}

void sum_to(const Context& context, const Tensor& x, const Shape& shape, const Tensor& out) {
  run(context, sum_method(x.dtype()), x, AxisSet::of_broadcast(out.shape(), x.rank()), out);
}

void mean(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, sum_method(x.dtype()), x, {axis, x.rank()}, out, [&](const Tensor& total) {
    if (x.dtype() == DType::boolean) return;  // any fraction but zero is true
    const Tensor count = contiguous_as(context, Tensor::number(x.numel() / out.numel()), total.dtype());
    (is_inexact(total.dtype()) ? divide : truncate_divide)(context, total, count, total);
  });
}

void prod(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, arithmetic_method<Product>(x.dtype()), x, {axis, x.rank()}, out);
}

void max(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, extreme_method<Maximum>(x.dtype(), SAMPAN_SELECT(kFloatMax)), x, {axis, x.rank()}, out);
}

void min(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, extreme_method<Minimum>(x.dtype(), SAMPAN_SELECT(kFloatMin)), x, {axis, x.rank()}, out);
}

void all(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, truth_method<Minimum>(), x, {axis, x.rank()}, out);
}

void any(const Context& context, const Tensor& x, const IntList& axis, bool keepdim, const Tensor& out) {
  run(context, truth_method<Maximum>(), x, {axis, x.rank()}, out);
}

}  // namespace sampan::cpu

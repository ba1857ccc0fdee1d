// The operators of this family that walk one axis in order: `argmax`, `argmin` and `cumsum`.

#include <algorithm>

#include "kernels/cpu/around_axis.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/reduction.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/reduction/reducer.h"
#include "kernels/formulas/reduction.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kStrip = 256;
constexpr int64_t kGrain = 16384;

// Calls body(slab, column, width) for strips of at most kStrip neighbouring lines.
void for_each_strip(const Context& context, const AroundAxis& split,
                    FunctionRef<void(int64_t, int64_t, int64_t)> body) {
  const int64_t strips = divide_up(split.inner, kStrip);
  const int64_t grain = kGrain / (split.size * std::min(split.inner, kStrip));
  context.parallel_for(split.outer * strips, grain, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t column = piece % strips * kStrip;
      body(piece / strips, column, std::min(kStrip, split.inner - column));
    }
  });
}

template <class T, class Extreme>
void find_extremes(const Context& context, const Tensor& x, const AroundAxis& split, const Tensor& out) {
  const auto beats = [](T value, T best) { return formulas::replaces_first_extreme<Extreme>(value, best); };
  for_each_strip(context, split, [&](int64_t slab, int64_t column, int64_t width) {
    const T* line = x.data<T>() + slab * split.size * split.inner + column;
    int64_t* positions = out.data<int64_t>() + slab * split.inner + column;
    if (split.inner == 1) {
      int64_t position = 0;
      T best = line[0];
      for (int64_t i = 1; i < split.size; ++i) {
        if (beats(line[i], best)) best = line[position = i];
      }
      *positions = position;
      return;
    }
    T best[kStrip];
    std::copy_n(line, width, best);
    std::fill_n(positions, width, 0);
    for (int64_t i = 1; i < split.size; ++i) {
      line += split.inner;
      for (int64_t j = 0; j < width; ++j) {
        if (!beats(line[j], best[j])) continue;
        best[j] = line[j];
        positions[j] = i;
      }
    }
  });
}

// Two passes over a row in vectors are quicker than one that tracks positions.
void find_row_extremes(const Context& context, const Reducer& reducer, const Tensor& x, const AroundAxis& split,
                       const Tensor& out) {
  const auto find = SAMPAN_SELECT(find_value);
  for_each_strip(context, split, [&](int64_t row, int64_t, int64_t) {
    const float* line = x.data<float>() + row * split.size;
    float extreme = 0;
    reducer.rows(line, 1, split.size, &extreme);
    out.data<int64_t>()[row] = find(line, split.size, extreme);
  });
}

template <class Extreme>
void find_extremes(const Context& context, const Reducer& for_floats, const Tensor& x, int64_t axis,
                   const Tensor& out) {
  const AroundAxis split(x, axis);
  if (x.dtype() == DType::float32 && split.inner == 1) return find_row_extremes(context, for_floats, x, split, out);
  if (x.dtype() == DType::float32) return find_extremes<float, Extreme>(context, x, split, out);
  if (x.dtype() == DType::float64) return find_extremes<double, Extreme>(context, x, split, out);
  if (x.dtype() == DType::uint8) return find_extremes<uint8_t, Extreme>(context, x, split, out);
  find_extremes<int64_t, Extreme>(context, contiguous_as(context, x, DType::int64), split, out);
}

template <class T, class Total>
void accumulate(const Context& context, const Tensor& x, const AroundAxis& split, bool reverse, const Tensor& out) {
  const T* values = x.data<T>();
  T* results = out.data<T>();
  const int64_t step = reverse ? -split.inner : split.inner;
  const auto add = [](Total& total, Total value) { return static_cast<T>(total = formulas::Sum::merge(total, value)); };
  for_each_strip(context, split, [&](int64_t slab, int64_t column, int64_t width) {
    int64_t at = (slab * split.size + (reverse ? split.size - 1 : 0)) * split.inner + column;
    if (width == 1) {
      Total total = 0;
      for (int64_t i = 0; i < split.size; ++i, at += step) results[at] = add(total, values[at]);
      return;
    }
    Total totals[kStrip];
    std::fill_n(totals, width, Total{0});
    for (int64_t i = 0; i < split.size; ++i, at += step) {
#pragma GCC unroll 4  // or its speed varies by a third with where the linker puts it
      for (int64_t j = 0; j < width; ++j) results[at + j] = add(totals[j], values[at + j]);
    }
  });
}

}  // namespace

void argmax(const Context& context, const Tensor& x, int64_t axis, bool keepdim, const Tensor& out) {
  find_extremes<formulas::Maximum>(context, SAMPAN_SELECT(kFloatMax), x, axis, out);
}

void argmin(const Context& context, const Tensor& x, int64_t axis, bool keepdim, const Tensor& out) {
  find_extremes<formulas::Minimum>(context, SAMPAN_SELECT(kFloatMin), x, axis, out);
}

void cumsum(const Context& context, const Tensor& x, int64_t axis, bool reverse, const Tensor& out) {
  AroundAxis split(x, axis);
  if (is_complex(x.dtype())) split.inner *= 2;  // the two parts are summed apart
  switch (real_dtype(x.dtype())) {
    case DType::float32: return accumulate<float, double>(context, x, split, reverse, out);
    case DType::float64: return accumulate<double, double>(context, x, split, reverse, out);
    default: return accumulate<int64_t, int64_t>(context, contiguous_as(context, x, DType::int64), split, reverse, out);
  }
}

}  // namespace sampan::cpu

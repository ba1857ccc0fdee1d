#include "kernels/formulas/softmax.h"
#include "kernels/cpu/simd/vector_loop.h"
#include "kernels/cpu/softmax_loops.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

template <class T>
struct Math {
  // e^x for x <= 0. In float32 a subnormal result becomes zero, which is quicker here and in whatever reads it.
  [[gnu::always_inline]] static Vec<T> exp_of_negative(Vec<T> x) {
    if constexpr (sizeof(T) == 4) {
      const auto vanishes = x < -87.3F;
      const auto [exponent, fraction] = math_detail::split_exponential((Vec<T>)((Vec<int32_t>)x & ~vanishes));
      const auto scale = (Vec<T>)((Vec<int32_t>)math_detail::power_of_two(exponent) & ~vanishes);
      return fraction * scale + scale;
    } else {
      for (int i = 0; i < kLanes<T>; ++i) x[i] = __builtin_exp(x[i]);
      return x;
    }
  }
};

constexpr auto kHigher = [](auto v, auto best) { return formulas::higher_peak(v, best); };

// The two ways to walk lines. Both call body(i, part, slot) for the vector at position i. A reduction gives a
// `PerLine`, in whose vector number `slot` each lane has the result for the line that the lane is on.

// One contiguous line, with the lanes along it.
template <class T>
struct Row {
  struct PerLine {
    Vec<T> value;
    Vec<T>& operator[](int64_t) { return value; }
  };

  int64_t line;
  int64_t begin;
  int64_t size;

  template <class Body>
  void each(Body body) const {
    for_each_vector<T>(begin, begin + size, [&](int64_t i, auto part) { body(i, part, 0); });
  }
  // Calls body(first line, part, slot) for the vectors of a PerLine.
  template <class Body>
  void each_slot(Body body) const {
    body(line, OneLine{}, 0);
  }
  template <class Term>
  PerLine sum(Term term) const {
    const auto masked = [&](int64_t i, auto part) { return part.fill_rest(term(begin + i, part, 0), 0); };
    return {splat(static_cast<T>(sum_vectors<T, 1>(size, masked)))};
  }
  PerLine peak(const T* x) const {
    Vec<T> best = splat(-kInfinite<T>);
    each([&](int64_t i, auto part, int64_t) { best = kHigher(part.fill_rest(part.read(x + i), -kInfinite<T>), best); });
    return {across_lanes<T>(best, kHigher)};
  }

 private:
  struct OneLine {
    Vec<T> read(const T* source) const { return splat(*source); }
    void write(T* target, Vec<T> v) const { *target = v[0]; }
  };
};

// Neighbouring strided lines, one in each lane; enough of them that memory is read in long runs.
template <class T>
struct Columns {
  static constexpr int64_t kWidest = 256;
  struct PerLine {
    Vec<T> values[kWidest / kLanes<T>];
    Vec<T>& operator[](int64_t slot) { return values[slot]; }
  };

  int64_t line;
  int64_t width;
  int64_t begin;
  int64_t size;
  int64_t step;

  template <class Body>
  void each(Body body, int64_t first = 0, int64_t count = INT64_MAX) const {
    for (int64_t k = first; k < first + smaller(count, size - first); ++k) {
      for_each_vector<T>(0, width, [&](int64_t i, auto part) { body(begin + k * step + i, part, slot_of(i)); });
    }
  }
  template <class Body>
  void each_slot(Body body) const {
    for (int64_t i = 0; i < width; i += kLanes<T>) {
      body(line + i, PartialVector<T>{smaller(kLanes<T>, width - i)}, slot_of(i));
    }
  }
  template <class Term>
  PerLine sum(Term term) const {
    constexpr int64_t block = 128;
    PerLine total = filled(0);
    for (int64_t first = 0; first < size; first += block) {
      PerLine some = filled(0);
      each([&](int64_t i, auto part, int64_t slot) { some[slot] += term(i, part, slot); }, first, block);
      each_slot([&](int64_t, auto, int64_t slot) { total[slot] += some[slot]; });
    }
    return total;
  }
  PerLine peak(const T* x) const {
    PerLine best = filled(-kInfinite<T>);
    each([&](int64_t i, auto part, int64_t slot) { best[slot] = kHigher(part.read(x + i), best[slot]); });
    return best;
  }

 private:
  static int64_t slot_of(int64_t i) { return static_cast<int64_t>(static_cast<uint64_t>(i) / kLanes<T>); }
  PerLine filled(T value) const {
    PerLine result;
    each_slot([&](int64_t, auto, int64_t slot) { result[slot] = splat(value); });
    return result;
  }
};

template <class T, class Body>
[[gnu::flatten]] void for_each_line(Lines lines, Body body) {
  const auto [size, inner, begin, end] = lines;
  if (inner == 1) {
    for (int64_t line = begin; line < end; ++line) body(Row<T>{line, line * size, size});
    return;
  }
  for (int64_t line = begin; line < end;) {
    const int64_t outer = line / inner;
    const int64_t width = smaller(Columns<T>::kWidest, smaller(end, (outer + 1) * inner) - line);
    body(Columns<T>{line, width, line + outer * inner * (size - 1), size, inner});
    line += width;
  }
}

template <class T>
void softmax(Lines lines, const T* x, T* out, T* peaks, T* log_sums) {
  for_each_line<T>(lines, [=](auto walk) {
    auto peak = walk.peak(x);
    auto factor = walk.sum([=, &peak](int64_t i, auto part, int64_t slot) {
      const Vec<T> power = formulas::softmax_term<Math<T>>(part.read(x + i), peak[slot]);
      part.write(out + i, power);
      return power;
    });
    walk.each_slot([&](int64_t line, auto part, int64_t slot) {
      if (peaks != nullptr) {
        part.write(peaks + line, peak[slot]);
        part.write(log_sums + line, factor[slot]);
      }
      factor[slot] = 1 / factor[slot];
    });
    walk.each(
        [=, &factor](int64_t i, auto part, int64_t slot) { part.write(out + i, part.read(out + i) * factor[slot]); });
  });
  if (peaks == nullptr) return;
  for_each_vector<T>(lines.begin, lines.end,
                     [=](int64_t i, auto part) { part.write(log_sums + i, log_lanes<T>(part.read(log_sums + i))); });
}

template <class T>
void log_softmax(Lines lines, const T* x, T* out) {
  for_each_line<T>(lines, [=](auto walk) {
    auto peak = walk.peak(x);
    auto log_sum = walk.sum([&](int64_t i, auto part, int64_t slot) {
      return formulas::softmax_term<Math<T>>(part.read(x + i), peak[slot]);
    });
    walk.each_slot([&](int64_t, auto, int64_t slot) { log_sum[slot] = log_lanes<T>(log_sum[slot]); });
    walk.each([=, &peak, &log_sum](int64_t i, auto part, int64_t slot) {
      part.write(out + i, formulas::log_probability(part.read(x + i), peak[slot], log_sum[slot]));
    });
  });
}

template <class T>
void softmax_grad(Lines lines, const T* out, const T* out_grad, T* x_grad) {
  for_each_line<T>(lines, [=](auto walk) {
    auto dot = walk.sum([=](int64_t i, auto part, int64_t) { return part.read(out + i) * part.read(out_grad + i); });
    walk.each([=, &dot](int64_t i, auto part, int64_t slot) {
      part.write(x_grad + i, formulas::softmax_gradient(part.read(out + i), part.read(out_grad + i), dot[slot]));
    });
  });
}

template <class T>
void log_softmax_grad(Lines lines, const T* out, const T* out_grad, T* x_grad) {
  for_each_line<T>(lines, [=](auto walk) {
    auto sum = walk.sum([=](int64_t i, auto part, int64_t) { return part.read(out_grad + i); });
    walk.each([=, &sum](int64_t i, auto part, int64_t slot) {
      part.write(x_grad + i,
                 formulas::log_softmax_gradient<Math<T>>(part.read(out + i), part.read(out_grad + i), sum[slot]));
    });
  });
}

template <class T>
void scale(Lines lines, const T* x, const T* factors, T* out) {
  for_each_line<T>(lines, [=](auto walk) {
    typename decltype(walk)::PerLine factor;
    walk.each_slot([&](int64_t line, auto part, int64_t slot) { factor[slot] = part.read(factors + line); });
    walk.each(
        [=, &factor](int64_t i, auto part, int64_t slot) { part.write(out + i, part.read(x + i) * factor[slot]); });
  });
}

template <class T>
constexpr SoftmaxLoops<T> kTable{softmax<T>, log_softmax<T>, softmax_grad<T>, log_softmax_grad<T>, scale<T>};

}  // namespace

SAMPAN_DEFINE_LOOPS(SoftmaxLoops, kTable);

}  // namespace sampan::cpu::SAMPAN_ISA

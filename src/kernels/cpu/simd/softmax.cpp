#include "kernels/cpu/simd/vector_loop.h"
#include "kernels/cpu/softmax_loops.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

// The two ways to walk lines. In both, a reduction gives a vector in which each lane has the result for its own line.

// One contiguous line, with the lanes along it.
template <class T>
struct Row {
  int64_t line;
  int64_t begin;
  int64_t size;

  template <class Body>
  void each(Body body) const {
    for_each_vector<T>(begin, begin + size, body);
  }
  template <class Term>
  Vec<T> sum(Term term) const {
    const auto masked = [&](int64_t i, auto part) { return part.fill_rest(term(begin + i, part), 0); };
    return splat(static_cast<T>(sum_vectors<T>(size, masked)));
  }
  // Passes over NaN, which reaches the result through the sum.
  Vec<T> peak(const T* x) const {
    Vec<T> best = splat(-kInfinite<T>);
    each([&](int64_t i, auto part) {
      const Vec<T> v = part.fill_rest(part.read(x + i), -kInfinite<T>);
      best = v > best ? v : best;
    });
    T lanes[kLanes<T>];
    store(lanes, best);
#pragma GCC unroll 4
    for (int half = kLanes<T> / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) lanes[i] = lanes[i + half] > lanes[i] ? lanes[i + half] : lanes[i];
    }
    return splat(lanes[0]);
  }
  Vec<T> read_per_line(const T* values) const { return splat(values[line]); }
  void write_per_line(T* values, Vec<T> v) const { values[line] = v[0]; }
};

// Neighbouring strided lines, one in each lane.
template <class T, class Part>
struct Columns {
  int64_t line;
  int64_t begin;
  int64_t size;
  int64_t step;
  Part part;

  template <class Body>
  void each(Body body) const {
    for (int64_t k = 0; k < size; ++k) body(begin + k * step, part);
  }
  template <class Term>
  Vec<T> sum(Term term) const {
    constexpr int64_t block = 128;
    Vec<T> total{};
    for (int64_t first = 0; first < size; first += block) {
      Vec<T> some{};
      for (int64_t k = first; k < smaller(first + block, size); ++k) some += term(begin + k * step, part);
      total += some;
    }
    return total;
  }
  Vec<T> peak(const T* x) const {
    Vec<T> best = splat(-kInfinite<T>);
    each([&](int64_t i, Part) {
      const Vec<T> v = part.read(x + i);
      best = v > best ? v : best;
    });
    return best;
  }
  Vec<T> read_per_line(const T* values) const { return part.read(values + line); }
  void write_per_line(T* values, Vec<T> v) const { part.write(values + line, v); }
};

template <class T, class Body>
[[gnu::flatten]] void for_each_line(Lines lines, Body body) {
  const auto [size, inner, begin, end] = lines;
  if (inner == 1) {
    for (int64_t line = begin; line < end; ++line) body(Row<T>{line, line * size, size});
    return;
  }
  for (int64_t outer = begin / inner; outer * inner < end; ++outer) {
    const int64_t offset = outer * inner * (size - 1);
    for_each_vector<T>(larger(begin, outer * inner), smaller(end, (outer + 1) * inner), [&](int64_t line, auto part) {
      body(Columns<T, decltype(part)>{line, offset + line, lines.size, lines.inner, part});
    });
  }
}

template <class T>
void softmax(Lines lines, const T* x, T* out, T* peaks, T* log_sums) {
  for_each_line<T>(lines, [=](auto line) {
    const Vec<T> peak = line.peak(x);
    const Vec<T> sum = line.sum([=](int64_t i, auto part) {
      const Vec<T> power = exp_lanes<T>(part.read(x + i) - peak);
      part.write(out + i, power);
      return power;
    });
    const Vec<T> factor = 1 / sum;
    line.each([=](int64_t i, auto part) { part.write(out + i, part.read(out + i) * factor); });
    if (peaks == nullptr) return;
    line.write_per_line(peaks, peak);
    line.write_per_line(log_sums, sum);
  });
  if (peaks == nullptr) return;
  for_each_vector<T>(lines.begin, lines.end,
                     [=](int64_t i, auto part) { part.write(log_sums + i, log_lanes<T>(part.read(log_sums + i))); });
}

template <class T>
void log_softmax(Lines lines, const T* x, T* out) {
  for_each_line<T>(lines, [=](auto line) {
    const Vec<T> peak = line.peak(x);
    const Vec<T> log_sum =
        log_lanes<T>(line.sum([=](int64_t i, auto part) { return exp_lanes<T>(part.read(x + i) - peak); }));
    line.each([=](int64_t i, auto part) { part.write(out + i, (part.read(x + i) - peak) - log_sum); });
  });
}

template <class T>
void softmax_grad(Lines lines, const T* out, const T* out_grad, T* x_grad) {
  for_each_line<T>(lines, [=](auto line) {
    const Vec<T> dot = line.sum([=](int64_t i, auto part) { return part.read(out + i) * part.read(out_grad + i); });
    line.each(
        [=](int64_t i, auto part) { part.write(x_grad + i, part.read(out + i) * (part.read(out_grad + i) - dot)); });
  });
}

template <class T>
void log_softmax_grad(Lines lines, const T* out, const T* out_grad, T* x_grad) {
  for_each_line<T>(lines, [=](auto line) {
    const Vec<T> sum = line.sum([=](int64_t i, auto part) { return part.read(out_grad + i); });
    line.each([=](int64_t i, auto part) {
      part.write(x_grad + i, part.read(out_grad + i) - exp_lanes<T>(part.read(out + i)) * sum);
    });
  });
}

template <class T>
void scale(Lines lines, const T* x, const T* factors, T* out) {
  for_each_line<T>(lines, [=](auto line) {
    const Vec<T> factor = line.read_per_line(factors);
    line.each([=](int64_t i, auto part) { part.write(out + i, part.read(x + i) * factor); });
  });
}

template <class T>
constexpr SoftmaxLoops<T> kTable{softmax<T>, log_softmax<T>, softmax_grad<T>, log_softmax_grad<T>, scale<T>};

}  // namespace

SAMPAN_DEFINE_LOOPS(SoftmaxLoops, kTable);

}  // namespace sampan::cpu::SAMPAN_ISA

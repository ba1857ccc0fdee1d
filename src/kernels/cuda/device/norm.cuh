#pragma once

// The statistics of lines, and what the norms make of them. Statistics and factors have the type Wide<T>.

#include "kernels/formulas/norm.h"
#include "lines.cuh"

namespace sampan::cuda::device {

struct LayerNormCall {
  Lines lines;
  const void* x;
  const void* weight;
  const void* bias;
  void* out;
  double epsilon;
  // Only for the gradient, which leaves the statistics for `sum_gradient_parts`.
  const void* y_grad;
  void* mean;
  void* inverse;  // of the deviation
};

struct MomentsCall {
  Lines lines;
  const void* x;
  void* parts;  // three numbers for each
};

struct GradientSumsCall {
  Lines lines;
  const void* x;
  const void* y_grad;
  const void* mean;
  // Given only where the statistics go along the lines. Otherwise a line has number line / members % statistics.
  const void* inverse;
  Divisor members;
  Divisor statistics;
  void* parts;  // two numbers for each
};

// Takes parts of shape [samples, repeats, groups, members] to two results of shape [samples, groups], a line for each.
struct MergeCall {
  Lines lines;
  const void* parts;
  Divisor groups;
  Divisor members;
  void* first;
  void* second;
};

// out = (x - center) * scale + shift + y * y_scale. x is [samples, repeats, channels, inner], and the factors are
// [samples, channels].
struct AffineCall {
  Size size;
  Divisor sample_size;
  Divisor channels;
  Divisor inner;
  const void* x;
  const void* y;  // may be null
  const void* center;
  const void* scale;
  const void* shift;
  const void* y_scale;
  void* out;
  // Whether a ReLU follows, and what is added before it, if anything.
  bool rectifies;
  const void* addend;
};

#ifdef __CUDACC_RTC__

// Merged as in Chan, Golub and LeVeque (1979), so that one pass is exact however far the mean is from zero.
template <class T>
struct Moments {
  T count;
  T mean;
  T squares;  // of the distances from the mean

  Moments operator+(Moments other) const {
    const T all = count + other.count;
    const T distance = other.mean - mean;
    const T move = distance * (all == 0 ? T(0) : other.count / all);
    return {all, mean + move, squares + other.squares + distance * count * move};
  }
  T variance() const { return squares / count; }
};

template <class T>
Moments<Wide<T>> moments_of(const Line& line, const void* data) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  Moments<Real> moments = {};
  line.each<N>([&](Size k, int count) {
    const Pack<Real, N> x = line.read<Real, N, T>(data, k, count);
    Moments<Real> pack = {static_cast<Real>(count), 0, 0};
    unrolled<N>([&](int j) { pack.mean += x[j] - x[0]; });  // the rest of a short pack repeats x[0]
    pack.mean = x[0] + (count == N ? pack.mean * (Real(1) / N) : pack.mean / pack.count);
    unrolled<N>([&](int j) { pack.squares += j < count ? (x[j] - pack.mean) * (x[j] - pack.mean) : Real(0); });
    moments = moments + pack;
  });
  return line.sum(moments);
}

template <class T, class Weight>
void layer_norm(const LayerNormCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  for_each_line(call.lines, [&](const Line& line) {
    const Moments<Real> moments = moments_of<T>(line, call.x);
    const Real inverse = formulas::inverse_deviation(moments.variance(), static_cast<Real>(call.epsilon));
    line.each<N>([&](Size k, int count) {
      Pack<Real, N> x = line.read<Real, N, T>(call.x, k, count);
      const Pack<Real, N> weight = read_or<Real, N, Weight>(call.weight, k, count, 1);
      const Pack<Real, N> bias = read_or<Real, N, Weight>(call.bias, k, count, 0);
      unrolled<N>([&](int j) { x[j] = formulas::normalized(x[j], moments.mean, inverse) * weight[j] + bias[j]; });
      line.write<T>(call.out, k, count, x);
    });
  });
}

template <class T, class Weight>
void layer_norm_grad(const LayerNormCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  for_each_line(call.lines, [&](const Line& line) {
    const Moments<Real> moments = moments_of<T>(line, call.x);
    const Real inverse = formulas::inverse_deviation(moments.variance(), static_cast<Real>(call.epsilon));
    if (line.leads()) {
      static_cast<Real*>(call.mean)[line.whole] = moments.mean;
      static_cast<Real*>(call.inverse)[line.whole] = inverse;
    }
    // Calls body(k, count, x, the gradient of its normalised form).
    const auto each = [&](auto body) {
      line.each<N>([&](Size k, int count) {
        const Pack<Real, N> x = line.read<Real, N, T>(call.x, k, count);
        Pack<Real, N> grad = line.read<Real, N, T>(call.y_grad, k, count);
        const Pack<Real, N> weight = read_or<Real, N, Weight>(call.weight, k, count, 1);
        unrolled<N>([&](int j) { grad[j] *= weight[j]; });
        body(k, count, x, grad);
      });
    };
    Pair<Real> sums = {};
    each([&](Size, int count, const Pack<Real, N>& x, const Pack<Real, N>& grad) {
      unrolled<N>([&](int j) {
        if (j < count) sums = sums + Pair<Real>{grad[j] * (x[j] - moments.mean), grad[j]};
      });
    });
    sums = line.sum(sums);
    const formulas::RowGradient<Real> gradient(inverse, sums.second, sums.first, 1 / moments.count);
    each([&](Size k, int count, const Pack<Real, N>& x, Pack<Real, N>& grad) {
      unrolled<N>(
          [&](int j) { grad[j] = gradient.x_grad(formulas::normalized(x[j], moments.mean, inverse), grad[j]); });
      line.write<T>(call.out, k, count, grad);
    });
  });
}

template <class T>
void measure_parts(const MomentsCall& call) {
  for_each_line(call.lines, [&](const Line& line) {
    const Moments<Wide<T>> moments = moments_of<T>(line, call.x);
    if (line.leads()) static_cast<Moments<Wide<T>>*>(call.parts)[line.number] = moments;
  });
}

// The sums of y_grad * (x - mean), each term times its `inverse` if there is one, and of y_grad.
template <class T>
void sum_gradient_parts(const GradientSumsCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  const auto* means = static_cast<const Real*>(call.mean);
  for_each_line(call.lines, [&](const Line& line) {
    const Real center = means[line.whole / call.members % call.statistics];
    Pair<Real> sums = {};
    line.each<N>([&](Size k, int count) {
      Pack<Real, N> x = line.read<Real, N, T>(call.x, k, count);
      const Pack<Real, N> grad = line.read<Real, N, T>(call.y_grad, k, count);
      if (call.inverse != nullptr) {
        const Pack<Real, N> mean = read_from<Real, N, Real>(means, k, count);
        const Pack<Real, N> inverse = read_from<Real, N, Real>(call.inverse, k, count);
        unrolled<N>([&](int j) { x[j] = formulas::normalized(x[j], mean[j], inverse[j]); });
      } else {
        unrolled<N>([&](int j) { x[j] -= center; });
      }
      unrolled<N>([&](int j) {
        if (j < count) sums = sums + Pair<Real>{grad[j] * x[j], grad[j]};
      });
    });
    sums = line.sum(sums);
    if (line.leads()) static_cast<Pair<Real>*>(call.parts)[line.number] = sums;
  });
}

template <class T>
Pair<T> results_of(Moments<T> moments) {
  return {moments.mean, moments.variance()};
}
template <class T>
Pair<T> results_of(Pair<T> sums) {
  return sums;
}

template <class Part>
void merge_parts(const MergeCall& call) {
  for_each_line(call.lines, [&](const Line& line) {
    const Size group = line.whole % call.groups;
    const Part* first =
        static_cast<const Part*>(call.parts) + (line.whole - group) * call.lines.size + group * call.members.value;
    Part total = {};
    line.each<1>([&](Size k, int) {
      total = total + first[k + k / call.members * (call.groups.value - 1) * call.members.value];
    });
    const auto results = results_of(line.sum(total));
    if (!line.leads()) return;
    static_cast<decltype(results.first)*>(call.first)[line.whole] = results.first;
    static_cast<decltype(results.first)*>(call.second)[line.whole] = results.second;
  });
}

template <class T>
void map_channels(const AffineCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  const auto factor_number = [&](Size i) {
    return i / call.inner % call.channels + i / call.sample_size * call.channels.value;
  };
  for_each_pack<N>(call.size, [&](Size first, int count) {
    Pack<Real, N> x = read_from<Real, N, T>(call.x, first, count);
    const Pack<Real, N> y = read_or<Real, N, T>(call.y, first, count, 0);
    const auto apply = [&](auto factors) {
      const Pack<Real, N> center = factors(static_cast<const Real*>(call.center));
      const Pack<Real, N> scale = factors(static_cast<const Real*>(call.scale));
      const Pack<Real, N> shift = factors(static_cast<const Real*>(call.shift));
      unrolled<N>([&](int j) { x[j] = formulas::mapped_channel(x[j], center[j], scale[j], shift[j]); });
      if (call.y == nullptr) return;
      const Pack<Real, N> y_scale = factors(static_cast<const Real*>(call.y_scale));
      unrolled<N>([&](int j) { x[j] += y[j] * y_scale[j]; });
    };
    const bool is_channels_last = call.inner.value == 1;
    const Divisor& row = is_channels_last ? call.channels : call.inner;
    if (first % row + count <= row.value) {
      const Size number = factor_number(first);
      apply([&](const Real* table) { return read<Real, N>(table + number, is_channels_last ? 1 : 0, count); });
    } else {
      Pack<Size, N> numbers;
      unrolled<N>([&](int j) { numbers[j] = factor_number(j < count ? first + j : first); });
      apply([&](const Real* table) {
        Pack<Real, N> values;
        unrolled<N>([&](int j) { values[j] = table[numbers[j]]; });
        return values;
      });
    }
    if (call.rectifies) {
      const Pack<Real, N> addend = read_or<Real, N, T>(call.addend, first, count, 0);
      unrolled<N>([&](int j) {
        const Real sum = convert<Real>(convert<T>(x[j])) + addend[j];  // a half is rounded, as on its way to memory
        x[j] = sum <= 0 ? Real(0) : sum;
      });
    }
    write_to<T>(call.out, first, count, x);
  });
}

#endif

}  // namespace sampan::cuda::device

#pragma once

// Softmax along lines, and the losses that pick one element of each.

#include "lines.cuh"

namespace sampan::cuda::device {

struct Labels {
  Array label;
  Array weight;
  Array total_weight;  // by which each loss is divided, unless it is zero or left out
  Size classes;
  Size ignore_index;
};

struct WeighCall {
  Lines lines;  // one, of the labels
  Labels labels;
  Array out;
  Alarm alarm;
};

struct SoftmaxCall {
  Lines lines;
  const void* x;
  void* out;
  bool logarithm;
  Labels labels;  // with `losses`, for cross-entropy
  Array losses;
};

struct SoftmaxGradCall {
  Lines lines;
  const void* y;
  const void* y_grad;
  void* out;
  bool logarithm;
};

struct PickCall {
  Lines lines;
  Array x;
  Labels labels;
  Array losses;
};

struct LossGradCall {
  Lines lines;
  const void* probabilities;  // null where the loss only picks
  Array loss_grad;
  bool is_per_line;
  Size divisor;
  Labels labels;
  void* out;
};

#ifdef __CUDACC_RTC__

// A line's class, or -1 if its label is ignored or out of range, and the factor by which its loss counts.
template <class T>
struct Pick {
  Size position;
  T factor;

  Pick(const Labels& labels, Size line) : position(integer_at(labels.label, line)), factor(0) {
    if (position == labels.ignore_index || position < 0 || position >= labels.classes) {
      position = -1;
      return;
    }
    const T total = real_or(labels.total_weight, 0, T(0));
    factor = real_or(labels.weight, position, T(1)) / (total != 0 ? total : T(1));
  }
};

// Checks the labels, and adds up their weights.
template <class T>
void weigh_labels(const WeighCall& call) {
  for_each_line(call.lines, [&](const Line& line) {
    T total = 0;
    line.each<1>([&](Size k, int) {
      const Pick<T> pick(call.labels, k);
      const Size label = integer_at(call.labels.label, k);
      if (pick.position < 0 && label != call.labels.ignore_index) report(call.alarm, 0, label, k, call.labels.classes);
      total += pick.factor;
    });
    total = line.sum(total);
    if (line.leads()) put(call.out, line.number, total);
  });
}

template <class T>
void softmax(const SoftmaxCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  for_each_line(call.lines, [&](const Line& line) {
    // One pass finds the peak and the sum, which is scaled down when the peak rises. A finite start lets -inf vanish.
    Real own_peak = static_cast<Real>(sizeof(Real) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023);
    Real total = 0;
    line.each<N>([&](Size k, int count) {
      const Pack<Real, N> x = line.read<Real, N, T>(call.x, k, count);
      const Real earlier = own_peak;
      unrolled<N>([&](int j) { own_peak = x[j] > own_peak ? x[j] : own_peak; });
      total *= exp(earlier - own_peak);
      unrolled<N>([&](int j) { total += j < count ? exp(x[j] - own_peak) : Real(0); });
    });
    const Real peak = line.combine(own_peak, [](Real a, Real b) { return a > b ? a : b; });
    total = line.sum(total * exp(own_peak - peak));
    const Real log_total = log(total);
    if (call.losses.data != nullptr && line.leads()) {
      const Pick<Real> pick(call.labels, line.whole);
      const T* picked = static_cast<const T*>(call.x) + line.origin + pick.position * line.step;
      put(call.losses, line.whole, pick.position < 0 ? Real(0) : pick.factor * ((peak - widen(*picked)) + log_total));
    }
    const Real inverse = 1 / total;
    line.each<N>([&](Size k, int count) {
      Pack<Real, N> x = line.read<Real, N, T>(call.x, k, count);
      unrolled<N>([&](int j) { x[j] = call.logarithm ? (x[j] - peak) - log_total : exp(x[j] - peak) * inverse; });
      line.write<T>(call.out, k, count, x);
    });
  });
}

template <class T>
void softmax_grad(const SoftmaxGradCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  for_each_line(call.lines, [&](const Line& line) {
    Real total = 0;
    line.each<N>([&](Size k, int count) {
      Pack<Real, N> terms = line.read<Real, N, T>(call.y_grad, k, count);
      if (!call.logarithm) {
        const Pack<Real, N> y = line.read<Real, N, T>(call.y, k, count);
        unrolled<N>([&](int j) { terms[j] *= y[j]; });
      }
      unrolled<N>([&](int j) { total += j < count ? terms[j] : Real(0); });
    });
    total = line.sum(total);
    line.each<N>([&](Size k, int count) {
      const Pack<Real, N> y = line.read<Real, N, T>(call.y, k, count);
      Pack<Real, N> grad = line.read<Real, N, T>(call.y_grad, k, count);
      unrolled<N>([&](int j) { grad[j] = call.logarithm ? grad[j] - exp(y[j]) * total : (grad[j] - total) * y[j]; });
      line.write<T>(call.out, k, count, grad);
    });
  });
}

template <class T>
void pick_losses(const PickCall& call) {
  for_each_line(call.lines, [&](const Line& line) {
    if (!line.leads()) return;
    const Pick<T> pick(call.labels, line.whole);
    const Size picked = line.origin + pick.position * line.step;
    put(call.losses, line.whole, pick.position < 0 ? T(0) : -pick.factor * real_at<T>(call.x, picked));
  });
}

template <class T>
void loss_grad(const LossGradCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  for_each_line(call.lines, [&](const Line& line) {
    const Pick<Real> pick(call.labels, line.whole);
    const Real upstream = real_at<Real>(call.loss_grad, call.is_per_line ? line.whole : 0);
    const Real factor = pick.position < 0 ? Real(0) : upstream * pick.factor / static_cast<Real>(call.divisor);
    line.each<N>([&](Size k, int count) {
      Pack<Real, N> values;
      if (call.probabilities != nullptr) {
        values = line.read<Real, N, T>(call.probabilities, k, count);
        unrolled<N>([&](int j) { values[j] = (k + j == pick.position ? values[j] - 1 : values[j]) * factor; });
      } else {
        unrolled<N>([&](int j) { values[j] = k + j == pick.position ? -factor : Real(0); });
      }
      line.write<T>(call.out, k, count, values);
    });
  });
}

#endif

}  // namespace sampan::cuda::device

#pragma once

// Softmax along lines, and the losses that pick one element of each.

#include "kernels/formulas/index.h"
#include "kernels/formulas/softmax.h"
#include "lines.cuh"

namespace sampan::cuda::device {

struct Labels {
  Array label;
  // These two have the type that is computed in, and may be null.
  const void* weight;
  const void* total_weight;  // for a mean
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

// A line's class, or -1 if its label is ignored or out of range, and how much its loss counts.
template <class T>
struct Pick {
  Size position;
  T weight = 0;
  T divisor = 1;

  Pick(const Labels& labels, Size line) : position(integer_at(labels.label, line)) {
    if (position == labels.ignore_index || !formulas::is_class(position, labels.classes)) {
      position = -1;
      return;
    }
    weight = labels.weight != nullptr ? static_cast<const T*>(labels.weight)[position] : T(1);
    if (labels.total_weight != nullptr)
      divisor = formulas::mean_loss_divisor(*static_cast<const T*>(labels.total_weight));
  }

  T weighted(T loss) const { return weight * loss / divisor; }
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
      total += pick.weight;
    });
    total = line.sum(total);
    if (line.leads()) put(call.out, line.number, total);
  });
}

template <class T>
void softmax(const SoftmaxCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  const auto term = [](Real x, Real peak) { return formulas::softmax_term<OneLane>(x, peak); };
  for_each_line(call.lines, [&](const Line& line) {
    // One pass finds the peak and the sum, which is scaled down when the peak rises. A finite start lets -inf vanish.
    Real own_peak = static_cast<Real>(sizeof(Real) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023);
    Real total = 0;
    line.each<N>([&](Size k, int count) {
      const Pack<Real, N> x = line.read<Real, N, T>(call.x, k, count);
      const Real earlier = own_peak;
      unrolled<N>([&](int j) { own_peak = formulas::higher_peak(x[j], own_peak); });
      total *= term(earlier, own_peak);
      unrolled<N>([&](int j) { total += j < count ? term(x[j], own_peak) : Real(0); });
    });
    const Real peak = line.combine(own_peak, [](Real a, Real b) { return formulas::higher_peak(a, b); });
    total = line.sum(total * term(own_peak, peak));
    const Real log_total = log(total);
    if (call.losses.data != nullptr && line.leads()) {
      const Pick<Real> pick(call.labels, line.whole);
      const T* picked = static_cast<const T*>(call.x) + line.origin + pick.position * line.step;
      put(call.losses, line.whole,
          pick.position < 0 ? Real(0) : pick.weighted(formulas::cross_entropy_loss(widen(*picked), peak, log_total)));
    }
    const Real inverse = 1 / total;
    line.each<N>([&](Size k, int count) {
      Pack<Real, N> x = line.read<Real, N, T>(call.x, k, count);
      unrolled<N>([&](int j) {
        x[j] = call.logarithm ? formulas::log_probability(x[j], peak, log_total) : term(x[j], peak) * inverse;
      });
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
      unrolled<N>([&](int j) {
        grad[j] = call.logarithm ? formulas::log_softmax_gradient<OneLane>(y[j], grad[j], total)
                                 : formulas::softmax_gradient(y[j], grad[j], total);
      });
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
    put(call.losses, line.whole, pick.position < 0 ? T(0) : pick.weighted(-real_at<T>(call.x, picked)));
  });
}

template <class T>
void loss_grad(const LossGradCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(T));
  for_each_line(call.lines, [&](const Line& line) {
    const Pick<Real> pick(call.labels, line.whole);
    const Real upstream = real_at<Real>(call.loss_grad, call.is_per_line ? line.whole : 0);
    const Real divisor = pick.divisor * static_cast<Real>(call.divisor);
    const Real factor = pick.position < 0 ? Real(0) : formulas::line_loss_gradient(upstream, pick.weight, divisor);
    line.each<N>([&](Size k, int count) {
      Pack<Real, N> values;
      if (call.probabilities != nullptr) {
        values = line.read<Real, N, T>(call.probabilities, k, count);
        unrolled<N>(
            [&](int j) { values[j] = formulas::cross_entropy_gradient(values[j], k + j == pick.position, factor); });
      } else {
        unrolled<N>([&](int j) { values[j] = k + j == pick.position ? -factor : Real(0); });
      }
      line.write<T>(call.out, k, count, values);
    });
  });
}

#endif

}  // namespace sampan::cuda::device

// The forward-backward algorithm, on logarithms.

#include "kernels/cpu/declared/sequence.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/cpu/copy.h"

namespace sampan::cpu {
namespace {

constexpr double kImpossible = -HUGE_VAL;

// Sums are kept in float64, since they grow with the length. The exponentials need only the input's precision.
struct LogArithmetic {
  bool single;

  double exp(double x) const { return single ? std::exp(static_cast<float>(x)) : std::exp(x); }

  double add(double a, double b, double c = kImpossible) const {
    const double high = std::max(a, b);
    const double top = std::max(high, c);
    if (top == kImpossible) return a + b + c;  // which keeps a NaN
    // `first` and `second` are the two that are not the top.
    const double first = a < b ? a : b;
    const double second = high < c ? high : c;
    const double total = 1 + exp(first - top) + (second == kImpossible ? 0 : exp(second - top));
    return top + (single ? std::log(static_cast<float>(total)) : std::log(total));
  }
};

// The elements of a float32 or float64 tensor, from `offset` on.
class Reals {
 public:
  explicit Reals(const Tensor& tensor, int64_t offset = 0)
      : single_(tensor.dtype() == DType::float32), data_(tensor.bytes() + offset * item_size(tensor.dtype())) {}

  double operator[](int64_t i) const { return single_ ? as<float>()[i] : as<double>()[i]; }
  void set(int64_t i, double value) const {
    if (single_) {
      as<float>()[i] = static_cast<float>(value);
    } else {
      as<double>()[i] = value;
    }
  }

 private:
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

  bool single_;
  std::byte* data_;
};

// One member of the batch.
struct Target {
  int64_t steps;
  int64_t length;
  const int64_t* labels;
};

struct Batch {
  const Tensor& labels;
  const Tensor& input_lengths;
  const Tensor& label_lengths;
  int64_t classes;
  int64_t fewest_steps;
  int64_t most_steps;
  int64_t most_labels;

  void for_each(const Context& context, FunctionRef<void(int64_t, Target)> body) const {
    context.parallel_for(labels.size(0), 1, [&](int64_t begin, int64_t end) {
      for (int64_t n = begin; n < end; ++n) body(n, checked(n));
    });
  }

  Target checked(int64_t n) const {
    const Target target{input_lengths.data<int64_t>()[n], label_lengths.data<int64_t>()[n],
                        labels.data<int64_t>() + n * labels.size(1)};
    check(target.steps >= fewest_steps && target.steps <= most_steps,
          "input_lengths must be in [{}, {}], but sequence {} has {}.", fewest_steps, most_steps, n, target.steps);
    check(target.length >= 0 && target.length <= most_labels,
          "label_lengths must be in [0, {}], but sequence {} has {}.", most_labels, n, target.length);
    for (int64_t i = 0; i < target.length; ++i) {
      check(target.labels[i] >= 0 && target.labels[i] < classes, "labels must be in [0, {}), but sequence {} has {}.",
            classes, n, target.labels[i]);
    }
    return target;
  }
};

// The states are the labels with a blank before, between and after them.
class CtcLattice {
 public:
  CtcLattice(const Tensor& log_probs, int64_t n, Target target, int64_t blank)
      : logs_{log_probs.dtype() == DType::float32},
        log_probs_(log_probs, n * log_probs.size(2)),
        step_(log_probs.size(1) * log_probs.size(2)),
        steps_(target.steps),
        classes_(2 * target.length + 1, blank) {
    int64_t needed = target.length;
    for (int64_t i = 0; i < target.length; ++i) {
      classes_[2 * i + 1] = target.labels[i];
      needed += i > 0 && target.labels[i] == target.labels[i - 1] ? 1 : 0;
    }
    if (steps_ == 0 || steps_ < needed) return;
    reached_.resize(steps_ * states(), kImpossible);
    for (int64_t t = 0; t < steps_; ++t) {
      for (int64_t s = first_state(t); s < end_state(t); ++s) {
        double total = 0;
        if (t > 0) {
          const double* before = &reached_[(t - 1) * states() + s];
          total = s > 0 ? logs_.add(before[0], before[-1], can_skip_to(s) ? before[-2] : kImpossible) : before[0];
        }
        reached_[t * states() + s] = total + log_probs_[t * step_ + classes_[s]];
      }
    }
    loss_ = -logs_.add(reached_.back(), states() > 1 ? reached_[reached_.size() - 2] : kImpossible);
  }

  double loss() const { return loss_; }

  // Subtracts from each class's element `factor` times the share of the alignments that pass through it.
  void add_gradient(double factor, const Reals& out) const {
    if (reached_.empty() || std::isinf(loss_)) return;
    std::vector<double> ahead(states() + 2, kImpossible);  // from the next step on, with its own emission
    for (int64_t t = steps_ - 1; t >= 0; --t) {
      for (int64_t s = first_state(t); s < end_state(t); ++s) {
        const double skipping = s + 2 < states() && can_skip_to(s + 2) ? ahead[s + 2] : kImpossible;
        const double rest = t == steps_ - 1 ? 0 : logs_.add(ahead[s], ahead[s + 1], skipping);
        const int64_t place = t * step_ + classes_[s];
        out.set(place, out[place] - factor * logs_.exp(reached_[t * states() + s] + rest + loss_));
        ahead[s] = rest + log_probs_[place];
      }
    }
  }

 private:
  int64_t states() const { return std::ssize(classes_); }
  // The states at step t that can be reached from the start, and can still reach the end.
  int64_t first_state(int64_t t) const { return std::max<int64_t>(states() - 2 * (steps_ - t), 0); }
  int64_t end_state(int64_t t) const { return std::min(2 * t + 2, states()); }
  bool can_skip_to(int64_t s) const { return s >= 2 && classes_[s] != classes_[s - 2]; }

  LogArithmetic logs_;
  Reals log_probs_;
  int64_t step_;
  int64_t steps_;
  std::vector<int64_t> classes_;
  std::vector<double> reached_;
  double loss_ = 0;
};

// From (t, u), a blank leads to (t + 1, u) and label u to (t, u + 1).
class TransducerLattice {
 public:
  TransducerLattice(const Tensor& log_probs, int64_t n, Target target, int64_t blank)
      : logs_{log_probs.dtype() == DType::float32},
        log_probs_(log_probs, n * (log_probs.numel() / log_probs.size(0))),
        rows_(log_probs.size(2)),
        classes_(log_probs.size(3)),
        target_(target),
        blank_(blank),
        width_(target.length + 1),
        reached_(target.steps * width_) {
    for (int64_t t = 0; t < target.steps; ++t) {
      for (int64_t u = t == 0 ? 1 : 0; u < width_; ++u) {
        double* here = &reached_[t * width_ + u];
        *here = logs_.add(t > 0 ? here[-width_] + log_probs_[blank_at(t - 1, u)] : kImpossible,
                          u > 0 ? here[-1] + log_probs_[label_at(t, u - 1)] : kImpossible);
      }
    }
    loss_ = -(reached_.back() + log_probs_[blank_at(target.steps - 1, target.length)]);
  }

  double loss() const { return loss_; }

  void add_gradient(double blank_factor, double label_factor, const Reals& out) const {
    if (std::isinf(loss_)) return;
    std::vector<double> rest(width_, kImpossible);
    rest.back() = 0;
    for (int64_t t = target_.steps - 1; t >= 0; --t) {
      for (int64_t u = target_.length; u >= 0; --u) {
        const auto follow = [&](int64_t place, double after, double factor) {
          const double path = log_probs_[place] + after;
          out.set(place, out[place] - factor * logs_.exp(reached_[t * width_ + u] + path + loss_));
          return path;
        };
        rest[u] = follow(blank_at(t, u), rest[u], blank_factor);
        if (u < target_.length) rest[u] = logs_.add(rest[u], follow(label_at(t, u), rest[u + 1], label_factor));
      }
    }
  }

 private:
  int64_t blank_at(int64_t t, int64_t u) const { return (t * rows_ + u) * classes_ + blank_; }
  int64_t label_at(int64_t t, int64_t u) const { return (t * rows_ + u) * classes_ + target_.labels[u]; }

  LogArithmetic logs_;
  Reals log_probs_;
  int64_t rows_;
  int64_t classes_;
  Target target_;
  int64_t blank_;
  int64_t width_;
  std::vector<double> reached_;
  double loss_;
};

Batch ctc_batch(const Tensor& log_probs, const Tensor& labels, const Tensor& steps, const Tensor& lengths) {
  return {labels, steps, lengths, log_probs.size(2), 0, log_probs.size(0), labels.size(1)};
}

Batch transducer_batch(const Tensor& log_probs, const Tensor& labels, const Tensor& steps, const Tensor& lengths) {
  return {
      labels, steps, lengths, log_probs.size(3), 1, log_probs.size(1), std::min(labels.size(1), log_probs.size(2) - 1)};
}

}  // namespace

void ctc_loss(const Context& context, const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
              const Tensor& label_lengths, int64_t blank, const Tensor& out) {
  ctc_batch(log_probs, labels, input_lengths, label_lengths).for_each(context, [&](int64_t n, Target target) {
    Reals(out).set(n, CtcLattice(log_probs, n, target, blank).loss());
  });
}

void ctc_loss_grad(const Context& context, const Tensor& log_probs, const Tensor& loss_grad, const Tensor& labels,
                   const Tensor& input_lengths, const Tensor& label_lengths, int64_t blank, const Tensor& out) {
  copy(context, Tensor::number(0), out);
  ctc_batch(log_probs, labels, input_lengths, label_lengths).for_each(context, [&](int64_t n, Target target) {
    CtcLattice(log_probs, n, target, blank).add_gradient(Reals(loss_grad)[n], Reals(out, n * out.size(2)));
  });
}

void rnnt_loss(const Context& context, const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
               const Tensor& label_lengths, int64_t blank, double fastemit, const Tensor& out) {
  transducer_batch(log_probs, labels, input_lengths, label_lengths).for_each(context, [&](int64_t n, Target target) {
    Reals(out).set(n, TransducerLattice(log_probs, n, target, blank).loss());
  });
}

void rnnt_loss_grad(const Context& context, const Tensor& log_probs, const Tensor& loss_grad, const Tensor& labels,
                    const Tensor& input_lengths, const Tensor& label_lengths, int64_t blank, double fastemit,
                    const Tensor& out) {
  copy(context, Tensor::number(0), out);
  transducer_batch(log_probs, labels, input_lengths, label_lengths).for_each(context, [&](int64_t n, Target target) {
    const double factor = Reals(loss_grad)[n];
    TransducerLattice(log_probs, n, target, blank)
        .add_gradient(factor, factor * (1 + fastemit), Reals(out, n * (out.numel() / out.size(0))));
  });
}

void trace_beams(const Context& context, const Tensor& parents, const Tensor& out) {
  const int64_t beams = parents.size(2);
  const int64_t step = parents.size(1) * beams;
  int64_t* traced = out.data<int64_t>();
  for (int64_t i = out.numel() - 1; i >= 0; --i) {
    const int64_t next = i + step;
    traced[i] = next >= out.numel() ? i % beams : parents.data<int64_t>()[next - i % beams + traced[next]];
    check(traced[i] >= 0 && traced[i] < beams, "parents must be in [0, {}), but step {} has {}.", beams, next / step,
          traced[i]);
  }
}

}  // namespace sampan::cpu

#include "kernels/cpu/declared/softmax.h"

#include "kernels/cpu/around_axis.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/softmax_loops.h"
#include "kernels/formulas/index.h"
#include "kernels/formulas/softmax.h"
#include "sampan/core/allocator.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 8192;

void split_lines(const Context& context, const AroundAxis& axis, FunctionRef<void(Lines)> body) {
  context.parallel_for(axis.outer * axis.inner, items_in(kGrain, axis.size),
                       [&](int64_t begin, int64_t end) { body({axis.size, axis.inner, begin, end}); });
}

// The element that each line's label picks, and the factor by which it counts towards a loss.
class Picks {
 public:
  Picks(const Context& context, const AroundAxis& axis, const Tensor& label, const Tensor& weight, int64_t ignore_index,
        const std::string& reduction, ErrorKind bad_label)
      : axis_(axis),
        label_tensor_(contiguous_as(context, label, DType::int64)),
        weight_tensor_(weight.defined() ? contiguous_as(context, weight, DType::float64) : Tensor()),
        labels_(label_tensor_.data<int64_t>()),
        weights_(data_or_null<double>(weight_tensor_)),
        ignore_index_(ignore_index),
        reduces_(reduction != "none") {
    double total_weight = 0;
    for (int64_t line = 0; line < count(); ++line) {
      if (ignored(line)) continue;
      check(formulas::is_class(labels_[line], axis.size), bad_label,
            "label {} (at position {}) is out of range: there are {} classes, and ignore_index is {}.", labels_[line],
            line, axis.size, ignore_index);
      total_weight += weight_of(line);
    }
    if (reduction == "mean") divisor_ = formulas::mean_loss_divisor(total_weight);
    if (reduction == "mean_of_all") divisor_ = static_cast<double>(count());
  }

  int64_t count() const { return axis_.outer * axis_.inner; }
  bool ignored(int64_t line) const { return labels_[line] == ignore_index_; }
  int64_t position(int64_t line) const {
    if (axis_.inner == 1) return line * axis_.size + labels_[line];
    return (line / axis_.inner * axis_.size + labels_[line]) * axis_.inner + line % axis_.inner;
  }

  // Writes the weighted and reduced loss(line) to `out`.
  template <class T, class Loss>
  void reduce(T* out, Loss loss) const {
    double total = 0;
    for (int64_t line = 0; line < count(); ++line) {
      const double term = ignored(line) ? 0 : weight_of(line) * loss(line);
      total += term;
      if (!reduces_) out[line] = static_cast<T>(term);
    }
    if (reduces_) *out = static_cast<T>(total / divisor_);
  }

  // The gradient of a line's own loss.
  template <class T>
  T gradient(const T* out_grad, int64_t line) const {
    if (ignored(line)) return 0;
    return static_cast<T>(
        formulas::line_loss_gradient<double>(out_grad[reduces_ ? 0 : line], weight_of(line), divisor_));
  }

 private:
  double weight_of(int64_t line) const { return weights_ != nullptr ? weights_[labels_[line]] : 1; }

  AroundAxis axis_;
  Tensor label_tensor_;
  Tensor weight_tensor_;
  const int64_t* labels_;
  const double* weights_;
  int64_t ignore_index_;
  bool reduces_;
  double divisor_ = 1;
};

}  // namespace

void softmax(const Context& context, const Tensor& x, int64_t axis, const Tensor& out) {
  SAMPAN_WITH_LOOPS(SoftmaxLoops, x.dtype(), [&]<class T>(const SoftmaxLoops<T>& loops) {
    split_lines(context, {x, axis},
                [&](Lines lines) { loops.softmax(lines, x.data<T>(), out.data<T>(), nullptr, nullptr); });
  });
}

void log_softmax(const Context& context, const Tensor& x, int64_t axis, const Tensor& out) {
  SAMPAN_WITH_LOOPS(SoftmaxLoops, x.dtype(), [&]<class T>(const SoftmaxLoops<T>& loops) {
    split_lines(context, {x, axis}, [&](Lines lines) { loops.log_softmax(lines, x.data<T>(), out.data<T>()); });
  });
}

void softmax_grad(const Context& context, const Tensor& y, const Tensor& y_grad, int64_t axis, const Tensor& out) {
  SAMPAN_WITH_LOOPS(SoftmaxLoops, y.dtype(), [&]<class T>(const SoftmaxLoops<T>& loops) {
    split_lines(context, {y, axis},
                [&](Lines lines) { loops.softmax_grad(lines, y.data<T>(), y_grad.data<T>(), out.data<T>()); });
  });
}

void log_softmax_grad(const Context& context, const Tensor& y, const Tensor& y_grad, int64_t axis, const Tensor& out) {
  SAMPAN_WITH_LOOPS(SoftmaxLoops, y.dtype(), [&]<class T>(const SoftmaxLoops<T>& loops) {
    split_lines(context, {y, axis},
                [&](Lines lines) { loops.log_softmax_grad(lines, y.data<T>(), y_grad.data<T>(), out.data<T>()); });
  });
}

void nll_loss(const Context& context, const Tensor& x, const Tensor& label, const Tensor& weight, int64_t axis,
              int64_t ignore_index, const std::string& reduction, const Tensor& out) {
  const Picks picks(context, {x, axis}, label, weight, ignore_index, reduction, ErrorKind::invalid_argument);
  SAMPAN_WITH_LOOPS(SoftmaxLoops, x.dtype(), [&]<class T>(const SoftmaxLoops<T>&) {
    const T* values = x.data<T>();
    picks.reduce(out.data<T>(), [&](int64_t line) { return -values[picks.position(line)]; });
  });
}

void nll_loss_grad(const Context& context, const Tensor& loss_grad, const Tensor& label, const Tensor& weight,
                   const Shape& shape, int64_t axis, int64_t ignore_index, const std::string& reduction,
                   const Tensor& out) {
  const Picks picks(context, {out, axis}, label, weight, ignore_index, reduction, ErrorKind::out_of_range);
  copy(context, Tensor::number(0.0), out);
  SAMPAN_WITH_LOOPS(SoftmaxLoops, out.dtype(), [&]<class T>(const SoftmaxLoops<T>&) {
    for (int64_t line = 0; line < picks.count(); ++line) {
      if (!picks.ignored(line)) out.data<T>()[picks.position(line)] = -picks.gradient(loss_grad.data<T>(), line);
    }
  });
}

void cross_entropy(const Context& context, const Tensor& logits, const Tensor& label, const Tensor& weight,
                   int64_t axis, int64_t ignore_index, const std::string& reduction, const Tensor& loss,
                   const Tensor& probabilities) {
  const AroundAxis around(logits, axis);
  const Picks picks(context, around, label, weight, ignore_index, reduction, ErrorKind::out_of_range);
  SAMPAN_WITH_LOOPS(SoftmaxLoops, logits.dtype(), [&]<class T>(const SoftmaxLoops<T>& loops) {
    const T* x = logits.data<T>();
    const Scratch<T> peaks(picks.count());
    const Scratch<T> log_sums(picks.count());
    split_lines(context, around,
                [&](Lines lines) { loops.softmax(lines, x, probabilities.data<T>(), peaks.data(), log_sums.data()); });
    picks.reduce(loss.data<T>(), [&](int64_t line) {
      return formulas::cross_entropy_loss(x[picks.position(line)], peaks[line], log_sums[line]);
    });
  });
}

void cross_entropy_grad(const Context& context, const Tensor& probabilities, const Tensor& loss_grad,
                        const Tensor& label, const Tensor& weight, int64_t axis, int64_t ignore_index,
                        const std::string& reduction, const Tensor& out) {
  const AroundAxis around(out, axis);
  const Picks picks(context, around, label, weight, ignore_index, reduction, ErrorKind::out_of_range);
  SAMPAN_WITH_LOOPS(SoftmaxLoops, out.dtype(), [&]<class T>(const SoftmaxLoops<T>& loops) {
    const T* p = probabilities.data<T>();
    const T* upstream = loss_grad.data<T>();
    T* result = out.data<T>();
    const Scratch<T> factors(picks.count());
    split_lines(context, around, [&](Lines lines) {
      for (int64_t line = lines.begin; line < lines.end; ++line) factors[line] = picks.gradient(upstream, line);
      loops.scale(lines, p, factors.data(), result);
      for (int64_t line = lines.begin; line < lines.end; ++line) {
        if (picks.ignored(line)) continue;
        const int64_t position = picks.position(line);
        result[position] = formulas::cross_entropy_gradient(p[position], true, factors[line]);
      }
    });
  });
}

void binary_cross_entropy(const Context& context, const Tensor& x, const Tensor& label, const Tensor& out) {
  SAMPAN_WITH_LOOPS(SoftmaxLoops, x.dtype(), [&]<class T>(const SoftmaxLoops<T>&) {
    const T* p = x.data<T>();
    const T* y = label.data<T>();
    T* loss = out.data<T>();
    context.parallel_for(x.numel(), kGrain / 4, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        check(formulas::is_probability(p[i]), "the input must hold probabilities, in [0, 1], but element {} is {}.", i,
              p[i]);
        loss[i] = formulas::binary_cross_entropy_loss(p[i], y[i]);
      }
    });
  });
}

}  // namespace sampan::cpu

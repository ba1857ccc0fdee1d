#include "kernels/cpu/declared/norm.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/around_axis.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/norm_loops.h"
#include "kernels/cpu/partition.h"
#include "kernels/formulas/norm.h"
#include "sampan/core/allocator.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 16384;

// Two rows of `size` totals, to which body(begin, end, first row, second row) adds the share of some of `count` items.
// Threads' shares are added in a fixed order.
class Totals {
 public:
  using Body = FunctionRef<void(int64_t, int64_t, double*, double*)>;

  Totals(const Context& context, int64_t count, int64_t grain, int64_t size, Body body)
      : parts_(context.parts(count, grain)), size_(size), step_(2 * size + kCacheLine), totals_(parts_ * step_) {
    run_tasks(parts_, [&](int part) {
      double* mine = totals_.data() + part * step_;
      std::fill_n(mine, 2 * size, 0.0);
      if (count > 0) body(count * part / parts_, count * (part + 1) / parts_, mine, mine + size);
    });
    for (int part = 1; part < parts_; ++part) {
      for (int64_t i = 0; i < 2 * size; ++i) totals_[i] += totals_[part * step_ + i];
    }
  }

  double first(int64_t i) const { return totals_[i]; }
  double second(int64_t i) const { return totals_[size_ + i]; }

 private:
  static constexpr int64_t kCacheLine = 8;

  int parts_;
  int64_t size_;
  int64_t step_;
  Scratch<double> totals_;
};

// The channels of one tensor, and the loops over them.
template <class T>
class Channels {
 public:
  Channels(const Context& context, const NormLoops<T>& loops, const Tensor& x, int64_t axis)
      : context_(context), loops_(loops), x_(x.data<T>()), axis_(x, axis) {
    rows_ = x.numel() == 0 ? 0 : (axis_.inner == 1 ? axis_.outer : axis_.outer * axis_.size);
    grain_ = items_in(kGrain, axis_.inner == 1 ? axis_.size : axis_.inner);
  }

  int64_t count() const { return axis_.size; }
  int64_t samples() const { return axis_.outer * axis_.inner; }

  Totals sums(const T* y, const T* center) const {
    return {context_, rows_, grain_, count(), [&](int64_t begin, int64_t end, double* sums, double* products) {
              loops_.channel_sums({count(), axis_.inner, begin, end}, x_, y, center, sums, products);
            }};
  }

  void map(const T* y, ChannelMap<T> map, T* out) const {
    context_.parallel_for(rows_, grain_, [&](int64_t begin, int64_t end) {
      loops_.map_channels({count(), axis_.inner, begin, end}, x_, y, map, out);
    });
  }

  void normalize(const T* mean, const T* variance, const T* weight, const T* bias, double epsilon, T* out) const {
    const Scratch<T> scale(count());
    const Scratch<T> shift(count());
    for (int64_t c = 0; c < count(); ++c) {
      scale[c] = formulas::channel_scale<T>(weight != nullptr ? weight[c] : 1, variance[c], static_cast<T>(epsilon));
      shift[c] = bias != nullptr ? bias[c] : 0;
    }
    map(nullptr, {mean, scale.data(), shift.data(), nullptr}, out);
  }

  // One pass about a guess at the mean. That is as exact as two passes unless the guess is several deviations off, and
  // then there is a second one.
  void statistics(T* mean, T* variance) const {
    guess_means(mean);
    const double share = 1 / static_cast<double>(samples());
    for (int pass = 0; pass < 2; ++pass) {
      const Totals totals = sums(nullptr, mean);
      bool far = false;
      for (int64_t c = 0; c < count(); ++c) {
        const double error = totals.first(c) * share;
        const double spread = totals.second(c) * share - error * error;
        far |= error * error > 8 * spread;
        mean[c] = static_cast<T>(mean[c] + error);
        variance[c] = static_cast<T>(spread < 0 ? 0 : spread);
      }
      if (!far) return;
    }
  }

 private:
  void guess_means(T* mean) const {
    constexpr int64_t probes = 4;
    std::fill_n(mean, count(), T{0});
    for (int64_t k = 0; k < probes; ++k) {
      const int64_t outer = axis_.outer * k / probes;
      const T* sample = x_ + outer * count() * axis_.inner + axis_.inner * (k + 1) / (probes + 1);
      for (int64_t c = 0; c < count(); ++c) mean[c] += sample[c * axis_.inner] / probes;
    }
  }

  const Context& context_;
  const NormLoops<T>& loops_;
  const T* x_;
  AroundAxis axis_;
  int64_t rows_;
  int64_t grain_;
};

void copy_bytes(const Tensor& source, const Tensor& target) {
  if (target.numel() > 0) std::memcpy(target.bytes(), source.bytes(), target.nbytes());
}

}  // namespace

void batch_norm(const Context& context, const Tensor& x, const Tensor& mean, const Tensor& variance,
                const Tensor& weight, const Tensor& bias, double epsilon, int64_t axis, const Tensor& out) {
  SAMPAN_WITH_LOOPS(NormLoops, x.dtype(), [&]<class T>(const NormLoops<T>& loops) {
    Channels<T>(context, loops, x, axis)
        .normalize(mean.data<T>(), variance.data<T>(), data_or_null<T>(weight), data_or_null<T>(bias), epsilon,
                   out.data<T>());
  });
}

void batch_norm_training(const Context& context, const Tensor& x, const Tensor& mean, const Tensor& variance,
                         const Tensor& weight, const Tensor& bias, double epsilon, int64_t axis, double momentum,
                         const Tensor& out, const Tensor& new_mean, const Tensor& new_variance,
                         const Tensor& batch_mean, const Tensor& batch_variance) {
  SAMPAN_WITH_LOOPS(NormLoops, x.dtype(), [&]<class T>(const NormLoops<T>& loops) {
    const Channels<T> channels(context, loops, x, axis);
    if (channels.samples() <= 1) {
      copy_bytes(x, out);
      for (const Tensor* target : {&new_mean, &batch_mean}) copy_bytes(mean, *target);
      for (const Tensor* target : {&new_variance, &batch_variance}) copy_bytes(variance, *target);
      return;
    }
    channels.statistics(batch_mean.data<T>(), batch_variance.data<T>());
    channels.normalize(batch_mean.data<T>(), batch_variance.data<T>(), data_or_null<T>(weight), data_or_null<T>(bias),
                       epsilon, out.data<T>());
    const auto blend = [&](const T* running, const T* batch, T* result) {
      for (int64_t c = 0; c < channels.count(); ++c) {
        result[c] = static_cast<T>(formulas::running_statistic(running[c], batch[c], momentum));
      }
    };
    blend(mean.data<T>(), batch_mean.data<T>(), new_mean.data<T>());
    blend(variance.data<T>(), batch_variance.data<T>(), new_variance.data<T>());
  });
}

void batch_norm_grad(const Context& context, const Tensor& x, const Tensor& y_grad, const Tensor& mean,
                     const Tensor& variance, const Tensor& weight, double epsilon, int64_t axis, bool training,
                     const Tensor& x_grad, const Tensor& weight_grad, const Tensor& bias_grad) {
  SAMPAN_WITH_LOOPS(NormLoops, x.dtype(), [&]<class T>(const NormLoops<T>& loops) {
    const Channels<T> channels(context, loops, x, axis);
    const int64_t count = channels.count();
    if (training && channels.samples() <= 1) {
      copy_bytes(y_grad, x_grad);
      for (const Tensor* target : {&weight_grad, &bias_grad}) std::fill_n(target->data<T>(), count, T{0});
      return;
    }
    const Totals totals = channels.sums(y_grad.data<T>(), mean.data<T>());
    const Scratch<T> scale(count);
    const Scratch<T> shift(count);
    const Scratch<T> grad_scale(count);
    // The running statistics do not depend on x.
    const double share = training ? 1 / static_cast<double>(channels.samples()) : 0;
    for (int64_t c = 0; c < count; ++c) {
      const double inverse = formulas::inverse_deviation<double>(variance.data<T>()[c], epsilon);
      const formulas::ChannelGradient gradient = formulas::channel_gradient(
          weight.defined() ? weight.data<T>()[c] : 1, inverse, totals.first(c), totals.second(c), share);
      weight_grad.data<T>()[c] = static_cast<T>(gradient.weight_grad);
      bias_grad.data<T>()[c] = static_cast<T>(totals.first(c));
      grad_scale[c] = static_cast<T>(gradient.y_scale);
      scale[c] = static_cast<T>(gradient.scale);
      shift[c] = static_cast<T>(gradient.shift);
    }
    channels.map(y_grad.data<T>(), {mean.data<T>(), scale.data(), shift.data(), grad_scale.data()}, x_grad.data<T>());
  });
}

void layer_norm(const Context& context, const Tensor& x, const Shape& normalized_shape, const Tensor& weight,
                const Tensor& bias, double epsilon, const Tensor& out) {
  const int64_t size = element_count(normalized_shape).value();
  SAMPAN_WITH_LOOPS(NormLoops, x.dtype(), [&]<class T>(const NormLoops<T>& loops) {
    context.parallel_for(x.numel() / size, items_in(kGrain, size), [&](int64_t begin, int64_t end) {
      loops.layer_norm(end - begin, size, x.data<T>() + begin * size, data_or_null<T>(weight), data_or_null<T>(bias),
                       epsilon, out.data<T>() + begin * size);
    });
  });
}

void layer_norm_grad(const Context& context, const Tensor& x, const Tensor& y_grad, const Shape& normalized_shape,
                     const Tensor& weight, double epsilon, const Tensor& x_grad, const Tensor& weight_grad,
                     const Tensor& bias_grad) {
  const int64_t size = weight_grad.numel();
  SAMPAN_WITH_LOOPS(NormLoops, x.dtype(), [&]<class T>(const NormLoops<T>& loops) {
    const auto add_rows = [&](int64_t begin, int64_t end, double* weight_totals, double* bias_totals) {
      constexpr int64_t block = 128;
      const Scratch<T> sums(2 * size);
      for (int64_t row = begin; row < end; row += block) {
        std::fill_n(sums.data(), 2 * size, T{0});
        loops.layer_norm_grad(std::min(block, end - row), size, x.data<T>() + row * size, y_grad.data<T>() + row * size,
                              data_or_null<T>(weight), epsilon, x_grad.data<T>() + row * size, sums.data(),
                              sums.data() + size);
        for (int64_t i = 0; i < size; ++i) weight_totals[i] += sums[i];
        for (int64_t i = 0; i < size; ++i) bias_totals[i] += sums[size + i];
      }
    };
    const Totals totals(context, x.numel() / size, items_in(kGrain, size), size, add_rows);
    T* weights = weight_grad.data<T>();
    T* biases = bias_grad.data<T>();
    for (int64_t i = 0; i < size; ++i) {
      weights[i] = static_cast<T>(totals.first(i));
      biases[i] = static_cast<T>(totals.second(i));
    }
  });
}

}  // namespace sampan::cpu

#include "kernels/cpu/declared/optimizer.h"

#include <cmath>

#include "kernels/cpu/around_axis.h"
#include "kernels/cpu/optimizer_loops.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 8192;

template <class T>
Updated<T> updated(const Tensor& before, const Tensor& after) {
  return {data_or_null<T>(before), data_or_null<T>(after)};
}

}  // namespace

void sgd(const Context& context, const Tensor& param, const Tensor& grad, const Tensor& learning_rate, double l2,
         const Tensor& out) {
  momentum(context, param, grad, learning_rate, Tensor(), 0, false, l2, 1, out, Tensor());
}

void momentum(const Context& context, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
              const Tensor& velocity, double mu, bool nesterov, double l2, double grad_scale, const Tensor& new_param,
              const Tensor& new_velocity) {
  SAMPAN_WITH_LOOPS(OptimizerLoops, param.dtype(), [&]<class T>(const OptimizerLoops<T>& loops) {
    const MomentumStep<T> step{.grad = grad.data<T>(),
                               .param = updated<T>(param, new_param),
                               .velocity = updated<T>(velocity, new_velocity),
                               .learning_rate = static_cast<T>(learning_rate.as_double()),
                               .l2 = static_cast<T>(l2),
                               .grad_scale = static_cast<T>(grad_scale),
                               .momentum = static_cast<T>(mu),
                               .nesterov = nesterov};
    context.parallel_for(param.numel(), 2 * kGrain,
                         [&](int64_t begin, int64_t end) { loops.momentum(step, begin, end); });
  });
}

void adam(const Context& context, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
          const Tensor& moment1, const Tensor& moment2, const Tensor& beta1_pow, const Tensor& beta2_pow, double beta1,
          double beta2, double epsilon, double l2, double decay, const Tensor& new_param, const Tensor& new_moment1,
          const Tensor& new_moment2, const Tensor& new_beta1_pow, const Tensor& new_beta2_pow) {
  amsgrad(context, param, grad, learning_rate, moment1, moment2, Tensor(), beta1_pow, beta2_pow, beta1, beta2, epsilon,
          l2, decay, new_param, new_moment1, new_moment2, Tensor(), new_beta1_pow, new_beta2_pow);
}

void amsgrad(const Context& context, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
             const Tensor& moment1, const Tensor& moment2, const Tensor& moment2_max, const Tensor& beta1_pow,
             const Tensor& beta2_pow, double beta1, double beta2, double epsilon, double l2, double decay,
             const Tensor& new_param, const Tensor& new_moment1, const Tensor& new_moment2,
             const Tensor& new_moment2_max, const Tensor& new_beta1_pow, const Tensor& new_beta2_pow) {
  SAMPAN_WITH_LOOPS(OptimizerLoops, param.dtype(), [&]<class T>(const OptimizerLoops<T>& loops) {
    const double rate = learning_rate.as_double();
    const T power1 = *beta1_pow.data<T>();
    const T power2 = *beta2_pow.data<T>();
    const double correction = std::sqrt(1.0 - power2);
    const AdamStep<T> step{.grad = grad.data<T>(),
                           .param = updated<T>(param, new_param),
                           .moment1 = updated<T>(moment1, new_moment1),
                           .moment2 = updated<T>(moment2, new_moment2),
                           .moment2_max = updated<T>(moment2_max, new_moment2_max),
                           .step_size = static_cast<T>(rate * correction / (1.0 - power1)),
                           .beta1 = static_cast<T>(beta1),
                           .beta2 = static_cast<T>(beta2),
                           .epsilon = static_cast<T>(epsilon * correction),
                           .l2 = static_cast<T>(l2),
                           .param_scale = static_cast<T>(1 - rate * decay)};
    context.parallel_for(param.numel(), kGrain, [&](int64_t begin, int64_t end) { loops.adam(step, begin, end); });
    *new_beta1_pow.data<T>() = power1 * step.beta1;
    *new_beta2_pow.data<T>() = power2 * step.beta2;
  });
}

void squared_l2_norm(const Context& context, const Tensor& x, const Tensor& out) {
  SAMPAN_WITH_LOOPS(OptimizerLoops, x.dtype(), [&]<class T>(const OptimizerLoops<T>& loops) {
    const int parts = context.parts(x.numel(), 4 * kGrain);
    SmallVector<double, 16> sums(parts);
    run_tasks(parts, [&](int part) {
      const int64_t begin = x.numel() * part / parts;
      sums[part] = loops.sum_squares(x.data<T>() + begin, x.numel() * (part + 1) / parts - begin);
    });
    for (int part = 1; part < parts; ++part) sums[0] += sums[part];
    *out.data<T>() = static_cast<T>(sums[0]);
  });
}

}  // namespace sampan::cpu

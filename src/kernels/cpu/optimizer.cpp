#include "kernels/cpu/declared/optimizer.h"

#include <algorithm>

#include "kernels/cpu/adam_together.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/matrix/packing.h"
#include "kernels/cpu/optimizer_loops.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 8192;

template <class T>
Updated<T> updated(const Tensor& before, const Tensor& after) {
  return {data_or_null<T>(before), data_or_null<T>(after)};
}

// Advances the powers, and gives what the loop over the elements needs.
template <class T>
AdamStep<T> begin_adam(const AdamTensors& before, const AdamTensors& after, const AdamSettings& settings) {
  const T power1 = *before.beta1_pow.data<T>();
  const T power2 = *before.beta2_pow.data<T>();
  *after.beta1_pow.data<T>() = formulas::next_power(power1, settings.beta1);
  *after.beta2_pow.data<T>() = formulas::next_power(power2, settings.beta2);
  return {.grad = before.grad.data<T>(),
          .param = updated<T>(before.param, after.param),
          .moment1 = updated<T>(before.moment1, after.moment1),
          .moment2 = updated<T>(before.moment2, after.moment2),
          .moment2_max = updated<T>(before.moment2_max, after.moment2_max),
          .rule = {settings, power1, power2}};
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
    const MomentumStep<T> step{
        .grad = grad.data<T>(),
        .param = updated<T>(param, new_param),
        .velocity = updated<T>(velocity, new_velocity),
        .rule = formulas::MomentumRule<T>({learning_rate.as_double(), mu, l2, grad_scale, nesterov})};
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
    const AdamStep<T> step =
        begin_adam<T>({param, grad, moment1, moment2, moment2_max, beta1_pow, beta2_pow},
                      {new_param, {}, new_moment1, new_moment2, new_moment2_max, new_beta1_pow, new_beta2_pow},
                      {learning_rate.as_double(), beta1, beta2, epsilon, l2, decay});
    context.parallel_for(param.numel(), kGrain, [&](int64_t begin, int64_t end) { loops.adam(step, begin, end); });
  });
}

void adam_together(const Context& context, std::span<const AdamTensors> all, const AdamSettings& settings) {
  struct Work {
    AdamStep<float> step;
    int64_t count;
    int parts;
  };
  SmallVector<Work, 16> works;
  int tasks = 1;
  for (const AdamTensors& it : all) {
    works.push_back({begin_adam<float>(it, it, settings), it.param.numel(), context.parts(it.param.numel(), kGrain)});
    tasks = std::max(tasks, works.back().parts);
  }
  const auto loop = SAMPAN_SELECT(kOptimizerLoops32).adam;
  // A thread has the same part of each parameter as in the products, and starts with the gradients made last.
  run_tasks(tasks, [&](int task) {
    for (const auto& [step, count, parts] : works) {
      const Range part = task < parts ? part_of(count, parts, task) : Range{};
      loop(step, part.begin, part.end);
    }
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

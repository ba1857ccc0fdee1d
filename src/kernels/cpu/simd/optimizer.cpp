#include "kernels/cpu/optimizer_loops.h"
#include "kernels/cpu/simd/vector_loop.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

// Where the gradient stays zero, a running average decays to a subnormal and sticks there, since rounding undoes the
// decay. Many processors then take a hundred cycles over that vector in every later step.
template <class T>
Vec<T> flush_subnormal(Vec<T> v) {
  using Bits = decltype(v < v);
  const Bits exponent = (Bits)v & (Bits)splat(kInfinite<T>);
  return exponent == 0 ? Vec<T>{} : v;
}

template <class T>
[[gnu::flatten]] void momentum(MomentumStep<T> shared, int64_t begin, int64_t end) {
  for_each_vector<T>(begin, end, [step = shared](int64_t i, auto part) {
    const Vec<T> param = part.read(step.param.before + i);
    Vec<T> direction = part.read(step.grad + i) * step.grad_scale;
    if (step.l2 != 0) direction += param * step.l2;
    if (step.velocity.before != nullptr) {
      const Vec<T> velocity = flush_subnormal<T>(part.read(step.velocity.before + i) * step.momentum + direction);
      part.write(step.velocity.after + i, velocity);
      direction = step.nesterov ? direction + velocity * step.momentum : velocity;
    }
    part.write(step.param.after + i, param - direction * step.learning_rate);
  });
}

template <class T>
[[gnu::flatten]] void adam(AdamStep<T> shared, int64_t begin, int64_t end) {
  const T rest1 = 1 - shared.beta1;
  const T rest2 = 1 - shared.beta2;
  const bool decays = shared.l2 != 0;
  for_each_vector<T>(begin, end, [=, step = shared](int64_t i, auto part) {
    const Vec<T> param = part.read(step.param.before + i);
    Vec<T> grad = part.read(step.grad + i);
    if (decays) grad += param * step.l2;
    const Vec<T> moment1 = flush_subnormal<T>(part.read(step.moment1.before + i) * step.beta1 + grad * rest1);
    Vec<T> moment2 = flush_subnormal<T>(part.read(step.moment2.before + i) * step.beta2 + grad * rest2 * grad);
    part.write(step.moment1.after + i, moment1);
    part.write(step.moment2.after + i, moment2);
    if (step.moment2_max.before != nullptr) {
      const Vec<T> highest = part.read(step.moment2_max.before + i);
      moment2 = highest > moment2 ? highest : moment2;
      part.write(step.moment2_max.after + i, moment2);
    }
    const Vec<T> direction = moment1 / (sqrt_lanes<T>(moment2) + step.epsilon);
    part.write(step.param.after + i, param * step.param_scale - direction * step.step_size);
  });
}

template <class T>
[[gnu::flatten]] double sum_squares(const T* x, int64_t count) {
  return sum_vectors<T>(count, [=](int64_t i, auto part) { return part.read(x + i) * part.read(x + i); });
}

template <class T>
constexpr OptimizerLoops<T> kTable{momentum<T>, adam<T>, sum_squares<T>};

}  // namespace

SAMPAN_DEFINE_LOOPS(OptimizerLoops, kTable);

}  // namespace sampan::cpu::SAMPAN_ISA

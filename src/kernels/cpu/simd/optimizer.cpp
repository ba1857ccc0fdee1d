#include "kernels/cpu/optimizer_loops.h"
#include "kernels/cpu/simd/vector_loop.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

template <class T>
struct Math {
  static Vec<T> square_root(Vec<T> v) { return sqrt_lanes<T>(v); }
};

template <class T>
[[gnu::flatten]] void momentum(MomentumStep<T> shared, int64_t begin, int64_t end) {
  const bool has_velocity = shared.velocity.before != nullptr;
  for_each_vector<T>(begin, end, [=, step = shared](int64_t i, auto part) {
    Vec<T> param = part.read(step.param.before + i);
    Vec<T> velocity = has_velocity ? part.read(step.velocity.before + i) : Vec<T>{};
    step.rule.step(param, part.read(step.grad + i), has_velocity, velocity);
    if (has_velocity) part.write(step.velocity.after + i, velocity);
    part.write(step.param.after + i, param);
  });
}

template <class T>
[[gnu::flatten]] void adam(AdamStep<T> shared, int64_t begin, int64_t end) {
  const bool is_amsgrad = shared.moment2_max.before != nullptr;
  for_each_vector<T>(begin, end, [=, step = shared](int64_t i, auto part) {
    Vec<T> param = part.read(step.param.before + i);
    Vec<T> moment1 = part.read(step.moment1.before + i);
    Vec<T> moment2 = part.read(step.moment2.before + i);
    Vec<T> highest = is_amsgrad ? part.read(step.moment2_max.before + i) : Vec<T>{};
    step.rule.template step<Math<T>>(param, part.read(step.grad + i), moment1, moment2, is_amsgrad, highest);
    part.write(step.moment1.after + i, moment1);
    part.write(step.moment2.after + i, moment2);
    if (is_amsgrad) part.write(step.moment2_max.after + i, highest);
    part.write(step.param.after + i, param);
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

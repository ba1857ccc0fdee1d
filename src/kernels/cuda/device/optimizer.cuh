#pragma once

#include "elements.cuh"

namespace sampan::cuda::device {

// A tensor's values before and after a step. They may be the same memory, and are null if the optimizer has no such
// state.
struct Updated {
  const void* before;
  void* after;
};

struct MomentumCall {
  Size size;
  const void* grad;
  Updated param;
  Updated velocity;
  Number learning_rate;
  double momentum;
  double l2;
  double grad_scale;
  bool nesterov;
};

struct AdamCall {
  Size size;
  const void* grad;
  Updated param;
  Updated moment1;
  Updated moment2;
  Updated moment2_max;
  Number learning_rate;
  Number powers[2];
  Array new_powers[2];  // null unless the launch has one block, which alone can know that all have read the old ones
  double beta1;
  double beta2;
  double epsilon;
  double l2;
  double decay;
};

#ifdef __CUDACC_RTC__

template <class T>
T flush_subnormal(T x) {
  return fabs(x) < static_cast<T>(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022) ? T(0) : x;
}

// Rewrites a pack of `state` with change(lane, value).
template <class T, int N, class Change>
void update(const Updated& state, Size first, int count, Change change) {
  Pack<Wide<T>, N> values = read<Wide<T>, N>(static_cast<const T*>(state.before) + first, 1, count);
  unrolled<N>([&](int j) { values[j] = change(j, values[j]); });
  write(static_cast<T*>(state.after) + first, 1, count, values);
}

template <class Param, class Grad, class State>
void momentum(const MomentumCall& call) {
  using T = Wide<Param>;
  constexpr int N = pack_width(sizeof(T));
  const T rate = value_of<T>(call.learning_rate);
  const auto mu = static_cast<T>(call.momentum);
  const auto l2 = static_cast<T>(call.l2);
  const auto grad_scale = static_cast<T>(call.grad_scale);
  for_each_pack<N>(call.size, [&](Size first, int count) {
    Pack<T, N> param = read<T, N>(static_cast<const Param*>(call.param.before) + first, 1, count);
    Pack<T, N> direction = read<T, N>(static_cast<const Grad*>(call.grad) + first, 1, count);
    unrolled<N>(
        [&](int j) { direction[j] = l2 != 0 ? direction[j] * grad_scale + param[j] * l2 : direction[j] * grad_scale; });
    if (call.velocity.before != nullptr) {
      update<State, N>(call.velocity, first, count, [&](int j, T velocity) {
        velocity = flush_subnormal(velocity * mu + direction[j]);
        direction[j] = call.nesterov ? direction[j] + velocity * mu : velocity;
        return velocity;
      });
    }
    unrolled<N>([&](int j) { param[j] -= direction[j] * rate; });
    write(static_cast<Param*>(call.param.after) + first, 1, count, param);
  });
}

template <class Param, class Grad, class State>
void adam(const AdamCall& call) {
  using T = Wide<Param>;
  constexpr int N = pack_width(sizeof(T));
  const double rate = value_of<double>(call.learning_rate);
  const T power1 = value_of<T>(call.powers[0]);
  const T power2 = value_of<T>(call.powers[1]);
  const double correction = sqrt(1.0 - power2);
  const auto step_size = static_cast<T>(rate * correction / (1.0 - power1));
  const auto epsilon = static_cast<T>(call.epsilon * correction);
  const auto param_scale = static_cast<T>(1 - rate * call.decay);
  const auto beta1 = static_cast<T>(call.beta1);
  const auto beta2 = static_cast<T>(call.beta2);
  const auto l2 = static_cast<T>(call.l2);
  for_each_pack<N>(call.size, [&](Size first, int count) {
    // All is read before anything is written, so that the four reads are under way at once.
    Pack<T, N> param = read<T, N>(static_cast<const Param*>(call.param.before) + first, 1, count);
    const Pack<T, N> grads = read<T, N>(static_cast<const Grad*>(call.grad) + first, 1, count);
    Pack<T, N> moment1 = read<T, N>(static_cast<const State*>(call.moment1.before) + first, 1, count);
    Pack<T, N> moment2 = read<T, N>(static_cast<const State*>(call.moment2.before) + first, 1, count);
    unrolled<N>([&](int j) {
      const T grad = l2 != 0 ? grads[j] + param[j] * l2 : grads[j];
      moment1[j] = flush_subnormal(moment1[j] * beta1 + grad * (1 - beta1));
      moment2[j] = flush_subnormal(moment2[j] * beta2 + grad * (1 - beta2) * grad);
    });
    write(static_cast<State*>(call.moment1.after) + first, 1, count, moment1);
    write(static_cast<State*>(call.moment2.after) + first, 1, count, moment2);
    if (call.moment2_max.before != nullptr) {
      update<State, N>(call.moment2_max, first, count,
                       [&](int j, T highest) { return moment2[j] = highest > moment2[j] ? highest : moment2[j]; });
    }
    unrolled<N>(
        [&](int j) { param[j] = param[j] * param_scale - moment1[j] / (sqrt(moment2[j]) + epsilon) * step_size; });
    write(static_cast<Param*>(call.param.after) + first, 1, count, param);
  });
  if (call.new_powers[0].data == nullptr) return;
  __syncthreads();
  if (threadIdx.x != 0) return;
  put(call.new_powers[0], 0, power1 * beta1);
  put(call.new_powers[1], 0, power2 * beta2);
}

#endif

}  // namespace sampan::cuda::device

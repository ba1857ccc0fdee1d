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

// A parameter has a run of pieces, each the work of one block.
struct AdamParameter {
  Size first_piece;
  Size size;
  const void* grad;
  Updated param;
  Updated moment1;
  Updated moment2;
  Updated moment2_max;
  Updated powers[2];  // of the betas, in the type that is computed in
};

struct AdamCall {
  static constexpr int kRoom = 32;  // as many as fit in the 4 KiB that a kernel is passed

  Size pieces;
  int count;
  bool advances_powers;  // only for a launch of one block, which alone can know that all have read the old ones
  Number learning_rate;
  double betas[2];
  double epsilon;
  double l2;
  double decay;
  AdamParameter parameters[kRoom];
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
  const auto param_scale = static_cast<T>(1 - rate * call.decay);
  const auto beta1 = static_cast<T>(call.betas[0]);
  const auto beta2 = static_cast<T>(call.betas[1]);
  const auto l2 = static_cast<T>(call.l2);
  const auto old_power = [](const Updated& power) { return *static_cast<const T*>(power.before); };
  for (Size piece = blockIdx.x; piece < call.pieces; piece += gridDim.x) {
    int number = 0;
    for (int step = AdamCall::kRoom / 2; step > 0; step /= 2) {
      if (number + step < call.count && call.parameters[number + step].first_piece <= piece) number += step;
    }
    const AdamParameter& it = call.parameters[number];
    const Size first = ((piece - it.first_piece) * kThreads + threadIdx.x) * N;
    if (first >= it.size) continue;
    const int count = static_cast<int>(lesser<Size>(N, it.size - first));
    // All is read before anything is written, so that the reads are under way at once.
    const T power1 = old_power(it.powers[0]);
    const T power2 = old_power(it.powers[1]);
    Pack<T, N> param = read<T, N>(static_cast<const Param*>(it.param.before) + first, 1, count);
    const Pack<T, N> grads = read<T, N>(static_cast<const Grad*>(it.grad) + first, 1, count);
    Pack<T, N> moment1 = read<T, N>(static_cast<const State*>(it.moment1.before) + first, 1, count);
    Pack<T, N> moment2 = read<T, N>(static_cast<const State*>(it.moment2.before) + first, 1, count);
    unrolled<N>([&](int j) {
      const T grad = l2 != 0 ? grads[j] + param[j] * l2 : grads[j];
      moment1[j] = flush_subnormal(moment1[j] * beta1 + grad * (1 - beta1));
      moment2[j] = flush_subnormal(moment2[j] * beta2 + grad * (1 - beta2) * grad);
    });
    write(static_cast<State*>(it.moment1.after) + first, 1, count, moment1);
    write(static_cast<State*>(it.moment2.after) + first, 1, count, moment2);
    if (it.moment2_max.before != nullptr) {
      update<State, N>(it.moment2_max, first, count,
                       [&](int j, T highest) { return moment2[j] = highest > moment2[j] ? highest : moment2[j]; });
    }
    const double correction = sqrt(1.0 - power2);
    const auto step_size = static_cast<T>(rate * correction / (1.0 - power1));
    const auto epsilon = static_cast<T>(call.epsilon * correction);
    unrolled<N>(
        [&](int j) { param[j] = param[j] * param_scale - moment1[j] / (sqrt(moment2[j]) + epsilon) * step_size; });
    write(static_cast<Param*>(it.param.after) + first, 1, count, param);
  }
  if (!call.advances_powers) return;
  __syncthreads();
  if (static_cast<int>(threadIdx.x) >= 2 * call.count) return;
  const Updated& power = call.parameters[threadIdx.x / 2].powers[threadIdx.x % 2];
  *static_cast<T*>(power.after) = old_power(power) * (threadIdx.x % 2 == 0 ? beta1 : beta2);
}

#endif

}  // namespace sampan::cuda::device

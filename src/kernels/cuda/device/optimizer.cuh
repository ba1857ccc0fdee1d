#pragma once

#include "elements.cuh"
#include "kernels/formulas/optimizer.h"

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
  Array rate_on_card;  // which, unless it is null, takes the place of that in `settings`
  formulas::MomentumSettings settings;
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
  Array rate_on_card;
  formulas::AdamSettings settings;
  AdamParameter parameters[kRoom];
};

#ifdef __CUDACC_RTC__

template <class Call>
auto settings_of(const Call& call) {
  auto settings = call.settings;
  settings.learning_rate = real_or(call.rate_on_card, 0, settings.learning_rate);
  return settings;
}

template <class Param, class Grad, class State>
void momentum(const MomentumCall& call) {
  using T = Wide<Param>;
  constexpr int N = pack_width(sizeof(T));
  const formulas::MomentumRule<T> rule(settings_of(call));
  const bool has_velocity = call.velocity.before != nullptr;
  for_each_pack<N>(call.size, [&](Size first, int count) {
    Pack<T, N> param = read_from<T, N, Param>(call.param.before, first, count);
    const Pack<T, N> grad = read_from<T, N, Grad>(call.grad, first, count);
    Pack<T, N> velocity = read_or<T, N, State>(call.velocity.before, first, count, 0);
    unrolled<N>([&](int j) { rule.step(param[j], grad[j], has_velocity, velocity[j]); });
    if (has_velocity) write_to<State>(call.velocity.after, first, count, velocity);
    write_to<Param>(call.param.after, first, count, param);
  });
}

template <class Param, class Grad, class State>
void adam(const AdamCall& call) {
  using T = Wide<Param>;
  constexpr int N = pack_width(sizeof(T));
  const formulas::AdamSettings settings = settings_of(call);
  const auto old_power = [](const Updated& power) { return *static_cast<const T*>(power.before); };
  for_each_piece(call.parameters, call.count, call.pieces, [&](const AdamParameter& it, Size pack) {
    const Size first = pack * N;
    if (first >= it.size) return;
    const int count = static_cast<int>(lesser<Size>(N, it.size - first));
    // All is read before anything is used, so that the reads are under way at once.
    const T power1 = old_power(it.powers[0]);
    const T power2 = old_power(it.powers[1]);
    Pack<T, N> param = read_from<T, N, Param>(it.param.before, first, count);
    const Pack<T, N> grad = read_from<T, N, Grad>(it.grad, first, count);
    Pack<T, N> moment1 = read_from<T, N, State>(it.moment1.before, first, count);
    Pack<T, N> moment2 = read_from<T, N, State>(it.moment2.before, first, count);
    Pack<T, N> highest = read_or<T, N, State>(it.moment2_max.before, first, count, 0);
    const bool is_amsgrad = it.moment2_max.before != nullptr;
    const formulas::AdamRule<T> rule(settings, power1, power2);
    unrolled<N>(
        [&](int j) { rule.template step<OneLane>(param[j], grad[j], moment1[j], moment2[j], is_amsgrad, highest[j]); });
    write_to<State>(it.moment1.after, first, count, moment1);
    write_to<State>(it.moment2.after, first, count, moment2);
    if (is_amsgrad) write_to<State>(it.moment2_max.after, first, count, highest);
    write_to<Param>(it.param.after, first, count, param);
  });
  if (!call.advances_powers) return;
  __syncthreads();
  if (static_cast<int>(threadIdx.x) >= 2 * call.count) return;
  const Updated& power = call.parameters[threadIdx.x / 2].powers[threadIdx.x % 2];
  *static_cast<T*>(power.after) =
      formulas::next_power(old_power(power), threadIdx.x % 2 == 0 ? settings.beta1 : settings.beta2);
}

#endif

}  // namespace sampan::cuda::device

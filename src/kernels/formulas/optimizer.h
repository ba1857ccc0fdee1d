#pragma once

// One step of an optimizer for an element of a parameter. A rule is made once, and serves all elements.

#include "kernels/formulas/basics.h"

namespace sampan::formulas {

// Integers with the size of V's lanes.
template <class V>
struct IntegersLike {
  using Type = decltype(V{} < V{});
};
template <>
struct IntegersLike<float> {
  using Type = int;
};
template <>
struct IntegersLike<double> {
  using Type = Size;
};

// Where the gradient stays zero, a running average decays to a subnormal and sticks there, since rounding undoes the
// decay. Many processors then take a hundred cycles over that vector in every later step.
template <class T, class V>
SAMPAN_FORMULA V flush_subnormal(V v) {
  using Integers = typename IntegersLike<V>::Type;
  const Integers exponent = same_bits<Integers>(v) & same_bits<typename IntegersLike<T>::Type>(infinity<T>());
  return exponent == 0 ? V{} : v;
}

struct MomentumSettings {
  double learning_rate;
  double momentum;
  double l2;
  double grad_scale;
  bool nesterov;
};

// Without a velocity, this is plain gradient descent.
template <class T>
class MomentumRule {
 public:
  SAMPAN_FORMULA explicit MomentumRule(const MomentumSettings& settings)
      : learning_rate_(static_cast<T>(settings.learning_rate)),
        momentum_(static_cast<T>(settings.momentum)),
        l2_(static_cast<T>(settings.l2)),
        grad_scale_(static_cast<T>(settings.grad_scale)),
        nesterov_(settings.nesterov) {}

  template <class V>
  SAMPAN_FORMULA void step(V& param, V grad, bool has_velocity, V& velocity) const {
    V direction = grad * grad_scale_;
    if (l2_ != 0) direction += param * l2_;
    if (has_velocity) {
      velocity = flush_subnormal<T>(velocity * momentum_ + direction);
      direction = nesterov_ ? direction + velocity * momentum_ : velocity;
    }
    param = param - direction * learning_rate_;
  }

 private:
  T learning_rate_;
  T momentum_;
  T l2_;
  T grad_scale_;
  bool nesterov_;
};

struct AdamSettings {
  double learning_rate;
  double beta1;
  double beta2;
  double epsilon;
  double l2;
  double decay;
};

// At step t, counted from 1, a beta's power is beta^t.
template <class T>
SAMPAN_FORMULA T next_power(T power, double beta) {
  return power * static_cast<T>(beta);
}

template <class T>
class AdamRule {
 public:
  // The bias corrections are folded into the step's size and epsilon.
  SAMPAN_FORMULA AdamRule(const AdamSettings& settings, T power1, T power2)
      : beta1_(static_cast<T>(settings.beta1)),
        beta2_(static_cast<T>(settings.beta2)),
        l2_(static_cast<T>(settings.l2)),
        param_scale_(static_cast<T>(1 - settings.learning_rate * settings.decay)) {
    const double correction = sqrt(1.0 - power2);
    step_size_ = static_cast<T>(settings.learning_rate * correction / (1.0 - power1));
    epsilon_ = static_cast<T>(settings.epsilon * correction);
  }

  // AMSGrad divides by the `highest` second moment so far.
  template <class Math, class V>
  SAMPAN_FORMULA void step(V& param, V grad, V& moment1, V& moment2, bool is_amsgrad, V& highest) const {
    if (l2_ != 0) grad += param * l2_;
    moment1 = flush_subnormal<T>(moment1 * beta1_ + grad * (1 - beta1_));
    moment2 = flush_subnormal<T>(moment2 * beta2_ + grad * (1 - beta2_) * grad);
    if (is_amsgrad) highest = highest > moment2 ? highest : moment2;
    const V direction = moment1 / (Math::square_root(is_amsgrad ? highest : moment2) + epsilon_);
    param = param * param_scale_ - direction * step_size_;
  }

 private:
  T beta1_;
  T beta2_;
  T l2_;
  T param_scale_;
  T step_size_;
  T epsilon_;
};

}  // namespace sampan::formulas

#pragma once

#include <cstdint>

#include "kernels/cpu/float_loops.h"

namespace sampan::cpu {

// A tensor's values before and after a step. They may be the same memory.
template <class T>
struct Updated {
  const T* before = nullptr;
  T* after = nullptr;
};

// Without a velocity, this is plain gradient descent.
template <class T>
struct MomentumStep {
  const T* grad;
  Updated<T> param;
  Updated<T> velocity;
  T learning_rate;
  T l2;
  T grad_scale = 1;
  T momentum = 0;
  bool nesterov = false;
};

// The bias corrections are folded into `step_size` and `epsilon`. Only AMSGrad has a `moment2_max`.
template <class T>
struct AdamStep {
  const T* grad;
  Updated<T> param;
  Updated<T> moment1;
  Updated<T> moment2;
  Updated<T> moment2_max;
  T step_size;
  T beta1;
  T beta2;
  T epsilon;
  T l2;
  T param_scale;
};

template <class T>
struct OptimizerLoops {
  void (*momentum)(MomentumStep<T> step, int64_t begin, int64_t end);
  void (*adam)(AdamStep<T> step, int64_t begin, int64_t end);
  double (*sum_squares)(const T* x, int64_t count);
};
SAMPAN_DECLARE_LOOPS(OptimizerLoops)

}  // namespace sampan::cpu

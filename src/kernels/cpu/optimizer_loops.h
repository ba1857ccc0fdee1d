#pragma once

#include <cstdint>

#include "kernels/cpu/float_loops.h"
#include "kernels/formulas/optimizer.h"

namespace sampan::cpu {

// A tensor's values before and after a step. They may be the same memory.
template <class T>
struct Updated {
  const T* before = nullptr;
  T* after = nullptr;
};

// Plain gradient descent has no `velocity`.
template <class T>
struct MomentumStep {
  const T* grad;
  Updated<T> param;
  Updated<T> velocity;
  formulas::MomentumRule<T> rule;
};

// Only AMSGrad has a `moment2_max`.
template <class T>
struct AdamStep {
  const T* grad;
  Updated<T> param;
  Updated<T> moment1;
  Updated<T> moment2;
  Updated<T> moment2_max;
  formulas::AdamRule<T> rule;
};

template <class T>
struct OptimizerLoops {
  void (*momentum)(MomentumStep<T> step, int64_t begin, int64_t end);
  void (*adam)(AdamStep<T> step, int64_t begin, int64_t end);
  double (*sum_squares)(const T* x, int64_t count);
};
SAMPAN_DECLARE_LOOPS(OptimizerLoops)

}  // namespace sampan::cpu

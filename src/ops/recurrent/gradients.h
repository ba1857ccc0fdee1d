#pragma once

#include <string>

#include "sampan/core/tensor.h"

namespace sampan::ops {

// The arguments and results of a call of `recurrence` that its gradient reads.
struct Recurrence {
  const Tensor& x;
  const Tensor& weight;
  const Tensor& bias;
  const Tensor& lengths;
  const std::string& mode;
  bool reverse;
  const Tensor& hidden;
  const Tensor& cell;
  const Tensor& gates;
};

// The gradients of x, of the two initial states and, if asked for, of the weight and the bias.
TensorList recurrence_gradients(const Recurrence& call, const Tensor& hidden_grad, const Tensor& cell_grad,
                                bool of_parameters);

// Of states with a row for the initial one: those that each step starts from, or ends with.
Tensor states_before(const Tensor& states, Dim steps, bool reverse);
inline Tensor states_after(const Tensor& states, Dim steps, bool reverse) {
  return states_before(states, steps, !reverse);
}
// [steps, batch, 1]: whether each step lies within its sequence.
Tensor within_lengths(const Tensor& lengths, Dim steps);

}  // namespace sampan::ops

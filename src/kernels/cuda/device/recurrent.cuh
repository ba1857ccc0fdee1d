#pragma once

// One step of a recurrent layer, a thread for each unit of each sequence. kernels/cpu/recurrent/loops.h has the
// layouts.

#include "scalar.cuh"

namespace sampan::cuda::device {

enum class Cell : int { tanh, relu, gru, lstm };

struct Step {
  Cell kind;
  int gate_count;
  Size batch;
  Divisor size;
  Size time;
  const Size* lengths;  // may be null
  const void* hidden_before;
  const void* cell_before;
  void* hidden;
  void* cell;
  void* gates;
};

struct StepCall {
  Step step;
  const void* x;
  const void* product;  // of the hidden state and its weight
  const void* bias;
};

struct StepGradCall {
  Step step;
  // What reaches the state after the step from the outputs, and through the next step's product. The last two may be
  // null.
  const void* hidden_grad;
  const void* cell_grad;
  const void* product;
  void* running_hidden_grad;
  void* running_cell_grad;
  void* x_grad;  // null for the initial state, which only takes in its gradients
  void* product_grad;
};

#ifdef __CUDACC_RTC__

// Element i of a state, and those that go with it in the gates.
template <class T>
struct Unit {
  const Step& step;
  Size i;
  Size sequence = i / step.size;

  bool is_active() const { return step.lengths == nullptr || step.time < step.lengths[sequence]; }
  T& in_state(const void* data) const { return static_cast<T*>(const_cast<void*>(data))[i]; }
  T& in_row(const void* data, int gates, int gate) const {
    return static_cast<T*>(const_cast<void*>(data))[i + (sequence * (gates - 1) + gate) * step.size.value];
  }
  T& in_gates(const void* data, int gate) const { return in_row(data, step.gate_count, gate); }
  T& saved(int gate) const { return in_row(step.gates, 4, gate); }
};

template <class T>
void step_cell(const StepCall& call) {
  const Step& step = call.step;
  for_each_number(step.batch * step.size.value, [&](Size i) {
    const Unit<T> unit{step, i};
    const auto x = [&](int gate) { return unit.in_gates(call.x, gate); };
    const auto product = [&](int gate) {
      return unit.in_gates(call.product, gate) +
             static_cast<const T*>(call.bias)[i + (gate - unit.sequence) * step.size.value];
    };
    T hidden = unit.in_state(step.hidden_before);
    T cell = step.kind == Cell::lstm ? unit.in_state(step.cell_before) : T(0);
    Pack<T, 4> gates = {};
    if (!unit.is_active()) {
      // The state passes through.
    } else if (step.kind == Cell::lstm) {
      unrolled<4>([&](int k) { gates[k] = k == 2 ? tanh(x(k) + product(k)) : sigmoid(x(k) + product(k)); });
      cell = gates[1] * cell + gates[0] * gates[2];
      hidden = gates[3] * tanh(cell);
    } else if (step.kind == Cell::gru) {
      unrolled<2>([&](int k) { gates[k] = sigmoid(x(k) + product(k)); });
      gates[3] = product(2);
      gates[2] = tanh(x(2) + gates[0] * gates[3]);
      hidden = (hidden - gates[2]) * gates[1] + gates[2];
    } else {
      const T sum = x(0) + product(0);
      hidden = step.kind == Cell::tanh ? tanh(sum) : (sum < 0 ? T(0) : sum);
    }
    unit.in_state(step.hidden) = hidden;
    if (step.kind == Cell::lstm) unit.in_state(step.cell) = cell;
    if (step.gate_count > 1) unrolled<4>([&](int k) { unit.saved(k) = gates[k]; });
  });
}

template <class T>
void step_cell_grad(const StepGradCall& call) {
  const Step& step = call.step;
  for_each_number(step.batch * step.size.value, [&](Size i) {
    const Unit<T> unit{step, i};
    const auto or_zero = [&](const void* data) { return data != nullptr ? unit.in_state(data) : T(0); };
    const bool is_lstm = step.kind == Cell::lstm;
    T grad = unit.in_state(call.running_hidden_grad) + or_zero(call.product) + unit.in_state(call.hidden_grad);
    T cell_grad = is_lstm ? unit.in_state(call.running_cell_grad) + or_zero(call.cell_grad) : T(0);
    Pack<T, 4> x_grad = {};
    T reset = 0;
    if (call.x_grad == nullptr || !unit.is_active()) {
      // The gradients pass through.
    } else if (is_lstm) {
      const T input = unit.saved(0), forget = unit.saved(1), candidate = unit.saved(2), output = unit.saved(3);
      const T squashed = tanh(unit.in_state(step.cell));
      cell_grad += grad * output * (1 - squashed * squashed);
      x_grad = {{cell_grad * candidate * input * (1 - input),
                 cell_grad * unit.in_state(step.cell_before) * forget * (1 - forget),
                 cell_grad * input * (1 - candidate * candidate), grad * squashed * output * (1 - output)}};
      cell_grad *= forget;
      grad = 0;
    } else if (step.kind == Cell::gru) {
      const T update = unit.saved(1), candidate = unit.saved(2);
      reset = unit.saved(0);
      x_grad[2] = grad * (1 - update) * (1 - candidate * candidate);
      x_grad[0] = x_grad[2] * unit.saved(3) * reset * (1 - reset);
      x_grad[1] = grad * (unit.in_state(step.hidden_before) - candidate) * update * (1 - update);
      grad *= update;
    } else {
      const T hidden = unit.in_state(step.hidden);
      x_grad[0] = step.kind == Cell::tanh ? grad * (1 - hidden * hidden) : (hidden > 0 ? grad : T(0));
      grad = 0;
    }
    unit.in_state(call.running_hidden_grad) = grad;
    if (is_lstm) unit.in_state(call.running_cell_grad) = cell_grad;
    unrolled<4>([&](int k) {
      if (call.x_grad == nullptr || k >= step.gate_count) return;
      unit.in_gates(call.x_grad, k) = x_grad[k];
      if (step.kind == Cell::gru) unit.in_gates(call.product_grad, k) = k == 2 ? x_grad[k] * reset : x_grad[k];
    });
  });
}

#endif

}  // namespace sampan::cuda::device

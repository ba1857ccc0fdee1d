#include "ops/recurrent/gradients.h"

#include <algorithm>

#include "kernels/cpu/recurrent/cell.h"
#include "sampan/ops/activation.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/creation.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/linalg.h"
#include "sampan/ops/recurrent.h"
#include "sampan/ops/reduction.h"
#include "sampan/ops/shape.h"

namespace sampan::ops {
namespace {

// The steps of a sequence, each with a leading axis of 1. One `split` has a cheaper gradient than many a `select`.
TensorList steps_of(const Tensor& sequence) { return split(sequence, Shape(sequence.size(0), 1), 0); }

// What one step contributes, and in `hidden` and `cell` what passes to the state before it other than by the weight.
struct StepGradient {
  Tensor x;
  Tensor product;
  Tensor hidden;
  Tensor cell;
};

StepGradient step_gradient(CellKind kind, const Tensor& x, const Tensor& product, const Tensor& hidden_before,
                           const Tensor& cell_before, const Tensor& hidden_grad, const Tensor& cell_grad) {
  const Shape sections(gate_count(kind), hidden_before.dim(2));
  const Tensor nothing = Tensor::number(0.0);
  if (kind == CellKind::lstm) {
    const TensorList sums = split(x + product, sections, 2);
    const Tensor input = sigmoid(sums[0]);
    const Tensor forget = sigmoid(sums[1]);
    const Tensor candidate = tanh(sums[2]);
    const Tensor output = sigmoid(sums[3]);
    const Tensor squashed = tanh(forget * cell_before + input * candidate);
    const Tensor grad = cell_grad + tanh_grad(hidden_grad * output, squashed);
    const Tensor sums_grad = concat({sigmoid_grad(grad * candidate, input), sigmoid_grad(grad * cell_before, forget),
                                     tanh_grad(grad * input, candidate), sigmoid_grad(hidden_grad * squashed, output)},
                                    2);
    return {sums_grad, sums_grad, nothing, grad * forget};
  }
  if (kind == CellKind::gru) {
    const TensorList given = split(x, sections, 2);
    const TensorList kept = split(product, sections, 2);
    const Tensor reset = sigmoid(given[0] + kept[0]);
    const Tensor update = sigmoid(given[1] + kept[1]);
    const Tensor candidate = tanh(given[2] + reset * kept[2]);
    const Tensor candidate_grad = tanh_grad(hidden_grad * (1.0 - update), candidate);
    const Tensor reset_grad = sigmoid_grad(candidate_grad * kept[2], reset);
    const Tensor update_grad = sigmoid_grad(hidden_grad * (hidden_before - candidate), update);
    return {concat({reset_grad, update_grad, candidate_grad}, 2),
            concat({reset_grad, update_grad, candidate_grad * reset}, 2), hidden_grad * update, cell_grad};
  }
  const Tensor sum = x + product;
  const Tensor grad = kind == CellKind::tanh ? tanh_grad(hidden_grad, tanh(sum)) : relu_grad(hidden_grad, sum);
  return {grad, grad, nothing, cell_grad};
}

// The results of `recurrence_grad`, from differentiable operators.
TensorList unrolled_gradients(const Recurrence& call, const Tensor& hidden_grad, const Tensor& cell_grad) {
  check(call.x.dim(0).known(), ErrorKind::untraceable,
        "a graph needs the number of steps of a recurrent layer to take its gradient with create_graph=True. Give that "
        "size in the InputSpec.");
  const int64_t steps = call.x.size(0);
  const TensorList hidden_grads = steps_of(hidden_grad);
  const TensorList cell_grads = steps_of(or_zeros(cell_grad, call.cell.meta()));
  const TensorList hiddens = steps_of(call.hidden);
  const TensorList cells = steps_of(call.cell);
  if (steps == 0) return {zeros(call.x.meta()), zeros(call.x.meta()), hidden_grads[0], cell_grads[0]};
  const TensorList inputs = steps_of(call.x);
  const TensorList active = call.lengths.defined() ? steps_of(within_lengths(call.lengths, steps)) : TensorList{};

  TensorList x_grads(steps);
  TensorList product_grads(steps);
  Tensor running_hidden = hidden_grads[call.reverse ? 0 : steps];
  Tensor running_cell = cell_grads[call.reverse ? 0 : steps];
  for (int64_t count = steps - 1; count >= 0; --count) {
    const int64_t time = call.reverse ? steps - 1 - count : count;
    const int64_t before = call.reverse ? time + 1 : time;
    const auto if_active = [&](const Tensor& value, const Tensor& otherwise) {
      return active.empty() ? value : where(active[time], value, otherwise);
    };
    // Padding may hold anything, and must not turn a gradient that is dropped into NaN.
    const Tensor zero = Tensor::number(0.0);
    const StepGradient step = step_gradient(cell_kind(call.mode), if_active(inputs[time], zero),
                                            matmul(hiddens[before], call.weight, false, true) + call.bias,
                                            hiddens[before], cells[before], running_hidden, running_cell);
    x_grads[time] = if_active(step.x, zero);
    product_grads[time] = if_active(step.product, zero);
    running_hidden = hidden_grads[before] + if_active(step.hidden + matmul(step.product, call.weight), running_hidden);
    running_cell = cell_grads[before] + if_active(step.cell, running_cell);
  }
  return {concat(x_grads, 0), concat(product_grads, 0), running_hidden, running_cell};
}

}  // namespace

Tensor states_before(const Tensor& states, Dim steps, bool reverse) {
  return strided_slice(states, {0}, {reverse ? 1 : 0}, {reverse ? steps + 1 : steps}, {1});
}

Tensor within_lengths(const Tensor& lengths, Dim steps) {
  return less_than(unsqueeze(arange(0, steps, 1, DType::int64), {1, 2}), unsqueeze(lengths, {1}));
}

TensorList recurrence_gradients(const Recurrence& call, const Tensor& hidden_grad, const Tensor& cell_grad,
                                bool of_parameters) {
  const Tensor given = or_zeros(hidden_grad, call.hidden.meta());
  const TensorList grads = grad_enabled() ? unrolled_gradients(call, given, cell_grad)
                                          : recurrence_grad(call.hidden, call.cell, call.gates, given, cell_grad,
                                                            call.weight, call.lengths, call.mode, call.reverse);
  if (!of_parameters) return {grads[0], grads[2], grads[3], {}, {}};
  const Tensor product_grad = flatten(grads[cell_kind(call.mode) == CellKind::gru ? 1 : 0], 0, 1);
  const Tensor before = flatten(states_before(call.hidden, call.x.dim(0), call.reverse), 0, 1);
  return {grads[0], grads[2], grads[3], matmul(product_grad, before, true, false), sum(product_grad, {0}, false)};
}

}  // namespace sampan::ops

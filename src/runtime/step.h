#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/bound_calls.h"
#include "sampan/ir/graph.h"
#include "sampan/ops/operator.h"

namespace sampan::runtime {

// One kernel of a plan, with its tensors.
struct Step {
  void run(const Context& context);

  const ops::Operator* op;
  std::vector<ops::Argument> arguments;
  TensorList outputs;
  const ir::Node* node;
  // Where the last argument is an index that changes from run to run, the weak int that gives it. If the operator is a
  // view, the step only moves its output's storage.
  Tensor index;
};

// Calls that do what running the steps does, on the CPU and while nothing watches kernels. They point into `steps`.
cpu::BoundCalls bind_steps(std::span<Step> steps);

}  // namespace sampan::runtime

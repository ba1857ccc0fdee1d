#pragma once

// Branches and loops on tensors. With data they are C++'s own; under a tracer they become `if` and `while` nodes, which
// also carry the outer tensors that their regions write, and are differentiable to any order.

#include <array>
#include <string>
#include <vector>

#include "sampan/core/function_ref.h"
#include "sampan/ops/tracer.h"

namespace sampan::autograd {

// What to call each value in an error. Values past the end go by their number.
using ValueNames = std::vector<std::string>;

// An `if` node in the making, for a caller that must see both branches before it knows their results.
class Branches {
 public:
  explicit Branches(const Tensor& condition);

  // Branch 0 is for a true condition. Each may be entered any number of times, and sees its own writes only.
  void enter(size_t branch);
  void leave();

  // A result that is the same tensor or number in both comes back as itself. A weak scalar is converted to suit what
  // it meets. Sizes that differ become unknown.
  TensorList finish(const TensorList& if_true, const TensorList& if_false, const ValueNames& names = {});

  TraceBlock& block(size_t branch) { return *blocks_[branch]; }

 private:
  std::shared_ptr<Tracer> tracer_;
  Tensor condition_;
  std::array<TraceBlock*, 2> blocks_{};
};

TensorList if_else(const Tensor& condition, FunctionRef<TensorList()> if_true, FunctionRef<TensorList()> if_false);

// `body` takes the loop's values, and gives the next condition and then the next values. Under a tracer it is called
// again whenever it shows that a value's type must be more general, or that an outer tensor is written.
using LoopBody = FunctionRef<TensorList(const TensorList&)>;
TensorList while_loop(const Tensor& condition, const TensorList& initial, LoopBody body, const ValueNames& names = {});

}  // namespace sampan::autograd

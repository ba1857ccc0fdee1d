#pragma once

#include <vector>

#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"
#include "sampan/runtime/function.h"

namespace sampan::runtime {

// The graph of a trace, with the arguments that the traced code wrote.
struct TracedGraph {
  ir::Graph graph;  // its results are the outputs, then a new value for each of `written`
  std::vector<int> written;
};
// The tracer must be active.
TracedGraph finish_trace(Tracer& tracer, TensorList outputs);

// A traced call that can be made again. It holds the tensors that the code captured, and its outputs share memory with
// the arguments and with each other as they did eagerly.
class CapturedCall {
 public:
  // The tracer must be active. Its inputs that were not captured are the arguments of `call`.
  CapturedCall(Tracer& tracer, const TensorList& outputs);

  bool accepts_aliasing(const TensorList& arguments) const;
  TensorList call(const TensorList& arguments) const;

  const Function& function() const { return *function_; }

 private:
  // An output is an input or a result of the function, or a chain of views of one.
  struct Output {
    bool is_input;
    size_t number;
    std::vector<ViewOrigin> views;
    size_t same_as;  // the first output that is this very tensor
  };

  TensorList all_inputs(const TensorList& arguments) const;

  std::vector<Tensor> inputs_;  // undefined for an argument of `call`
  std::vector<Output> outputs_;
  std::unique_ptr<Function> function_;
};

}  // namespace sampan::runtime

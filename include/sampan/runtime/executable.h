#pragma once

#include <memory>

#include "sampan/core/context.h"
#include "sampan/ir/graph.h"
#include "sampan/passes/passes.h"

namespace sampan::runtime {

// A graph made ready to run, on any shapes that its types allow and from any number of threads.
//
// Passes run once. Control flow and sizes that depend on data cut the graph into segments; for each set of input shapes
// a segment gets a plan, which has every size, view and place in one arena worked out, and is then a list of kernels.
class Executable {
 public:
  // The graph must come from a tracer: its operators' promotion is not repeated.
  // `weights` are the positions of the arguments that seldom change; what follows from them alone is kept,
  // in the form that suits `device`.
  explicit Executable(ir::Graph graph, const std::vector<size_t>& weights = {}, DeviceType device = DeviceType::cpu);
  Executable(ir::Graph graph, DeviceType device) : Executable(std::move(graph), std::vector<size_t>(), device) {}
  // For weights that never change, and are the last arguments; `run` then takes only the others. Each weight is let go
  // of as soon as what follows from it is there, so that a model is never in memory twice.
  Executable(ir::Graph graph, TensorList fixed_weights, passes::Rounding rounding);
  ~Executable();

  // Nothing is recorded for gradients. A result may share memory with an argument, a constant or another result.
  TensorList run(const TensorList& arguments, const Context& context = {}) const;

  const ir::Graph& graph() const;

  // Called now and then in a loop; it throws to stop the run.
  static void set_interrupt_check(void (*check)());

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// `tensor` if its memory is its alone, and else a copy.
Tensor unshared(Tensor tensor);

}  // namespace sampan::runtime

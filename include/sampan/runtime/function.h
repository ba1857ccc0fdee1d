#pragma once

#include <map>
#include <memory>
#include <vector>

#include "sampan/ir/graph.h"
#include "sampan/runtime/executable.h"

namespace sampan::runtime {

class GradientProgram;

// A graph that can be called like an operator: it checks its arguments, writes to those that it changes, and is one
// node of the tape. Under a tracer it is replayed into the graph being built.
class Function {
 public:
  // After its outputs, the graph gives a new value for each of the arguments numbered in `written`.
  // `names` are for messages, and may be fewer than the arguments.
  // `weights` are the positions of those that seldom change.
  Function(ir::Graph graph, std::vector<int> written, std::vector<std::string> names = {},
           std::vector<size_t> weights = {});
  ~Function();

  TensorList call(const TensorList& arguments, const Context& context = {}) const;

  // Raises unless these fit the first arguments, and `omitted` are left.
  void check_arguments(const TensorList& arguments, size_t omitted = 0) const;

  // False where the graph, which takes its arguments to be apart, would miss a write to one of them through another.
  bool accepts_aliasing(const TensorList& arguments) const;

  // What runs when no gradient is needed.
  const Executable& inference(bool on_gpu = false) const;

  const ir::Graph& graph() const { return *graph_; }
  const std::vector<int>& written() const { return written_; }
  size_t output_count() const { return graph_->body.results.size() - written_.size(); }

 private:
  TensorList compute(const TensorList& arguments, const Context& context) const;
  TensorList replay(TensorList arguments) const;
  void write_back(const TensorList& arguments, TensorList& results) const;

  std::shared_ptr<const ir::Graph> graph_;
  std::vector<int> written_;
  std::vector<bool> hidden_writes_;  // by position in `written_`: those that autograd does not see
  std::vector<std::string> names_;
  std::vector<size_t> weights_;
  // One node of the tape has no inside, where the host's code could run or one output could lead to another. So such a
  // graph's operators go on the tape one by one.
  bool needs_tape_;

  // Made on first use, and put here under a BriefLock.
  mutable std::unique_ptr<Executable> inference_[2];  // for the CPU, and for a GPU
  // Likewise, and then by which arguments need gradients.
  mutable std::map<std::vector<bool>, std::shared_ptr<GradientProgram>> training_[2];
};

}  // namespace sampan::runtime

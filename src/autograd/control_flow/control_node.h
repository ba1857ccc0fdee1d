#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "autograd/control_flow/flow.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"

namespace sampan::autograd {

// The tape node of an `if` or a `while`. Its gradient is a node of the same kind, whose regions sweep the tapes of this
// one's. When such a region reads a forward value, this node gains a result: a list in which the forward region keeps
// that value. So only what the gradient reads is kept, and as the list is differentiable, so is the gradient.
class ControlNode : public GradNode {
 public:
  TensorList backward(const TensorList& grads, std::span<const bool> needed, bool) final {
    return flow_back(GradientFlow(), grads, needed);
  }
  // What arrives at each of the inputs marked in `needed`, given what enters at the outputs.
  virtual TensorList flow_back(const Flow& flow, const TensorList& entering, std::span<const bool> needed) = 0;

 protected:
  // Appends the graph node, with no results yet.
  ControlNode(const ir::Schema& op, std::vector<ir::Operand> operands, const std::vector<TraceBlock*>& blocks);

  // Adds a result to the graph node, and an output to this one.
  Tensor add_result(TensorMeta type, bool differentiable);
  // Adds to what a block yields, and returns the edge on its tape. The block must be the current one.
  GradEdge add_yield(const Tensor& value);

  // Lets `block` use the values of `forward`, each read from its list at `index`.
  void allow_fetching(TraceBlock& block, TraceBlock& forward, const Tensor& index);
  // Makes `forward`, the current block, keep `value` in a new result, and returns that.
  virtual Tensor keep(TraceBlock& forward, const Tensor& value) = 0;

  // Which of `targets` a sweep from the `roots` that are `present` may reach.
  static std::vector<bool> reached(const std::vector<GradEdge>& roots, const std::vector<bool>& present,
                                   const std::vector<GradEdge>& targets);

  ir::Node& graph_node() const { return home_.region.nodes[position_]; }

  Tracer& tracer_;
  TraceBlock& home_;
  ir::Location location_;

 private:
  Tensor kept_list(TraceBlock& forward, const Tensor& value);

  size_t position_;
  // Results by number and not as tensors, which would hold this node.
  struct Kept {
    TensorMeta type;
    int32_t value;
    uint32_t slot;
    bool differentiable;
  };
  std::map<std::tuple<int32_t, const GradNode*, uint32_t>, Kept> kept_;
};

}  // namespace sampan::autograd

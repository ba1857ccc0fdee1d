#include "autograd/control_flow/control_node.h"

#include <unordered_set>

#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/list.h"
#include "sampan/ops/views.h"

namespace sampan::autograd {

ControlNode::ControlNode(const ir::Schema& op, std::vector<ir::Operand> operands,
                         const std::vector<TraceBlock*>& blocks)
    : tracer_(*Tracer::active()),
      home_(tracer_.block()),
      location_(Tracer::location()),
      position_(home_.region.nodes.size()) {
  home_.region.nodes.push_back({&op, std::move(operands), {}, {}, location_});
  home_.children[position_] = blocks;
}

Tensor ControlNode::add_result(TensorMeta type, bool differentiable) {
  const Tracer::BlockScope at_home(tracer_, home_);
  Tensor result = tracer_.define(std::move(type), true);
  graph_node().results.push_back(static_cast<ir::Value>(result.impl().value));
  ops::attach_output(shared_from_this(), result, differentiable);
  tracer_.name_sizes(result);
  return result;
}

GradEdge ControlNode::add_yield(const Tensor& value) {
  // Yielding is no operator: a tensor passes through a branch with its history even when gradients are off.
  const ops::GradMode on(true);
  const ir::Value used = tracer_.use(value);
  tracer_.block().region.results.push_back(used);
  return ops::gradient_edge(value);
}

Tensor ControlNode::kept_list(TraceBlock& forward, const Tensor& value) {
  const Tracer::BlockScope there(tracer_, forward);
  const ops::GradMode on(true);
  const GradEdge edge = ops::gradient_edge(value);
  const std::tuple key(value.impl().value, static_cast<const GradNode*>(edge.node.get()), edge.slot);
  auto found = kept_.find(key);
  if (found == kept_.end()) {
    const auto slot = static_cast<uint32_t>(outputs.size());
    const Tensor list = keep(forward, value);
    found = kept_.emplace(key, Kept{list.meta(), list.impl().value, slot, ops::requires_grad(list)}).first;
  }
  const Kept& kept = found->second;
  Tensor list = Tensor::placeholder(kept.type);
  list.impl().tracer = tracer_.shared_from_this();
  list.impl().value = kept.value;
  list.impl().stop_gradient = !kept.differentiable;
  if (kept.differentiable) list.impl().edge = {shared_from_this(), kept.slot};
  return list;
}

void ControlNode::allow_fetching(TraceBlock& block, TraceBlock& forward, const Tensor& index) {
  block.forward = &forward;
  block.fetch = [self = std::static_pointer_cast<ControlNode>(shared_from_this()), &forward, index,
                 recording = ops::grad_enabled()](const Tensor& value) {
    const ops::GradMode mode(recording);
    return ops::list_read(self->kept_list(forward, value), index);
  };
}

std::vector<bool> ControlNode::reached(const std::vector<GradEdge>& roots, const std::vector<bool>& present,
                                       const std::vector<GradEdge>& targets) {
  std::unordered_set<const GradNode*> seen;
  std::vector<const GradNode*> pending;
  const auto reach = [&](const GradEdge& edge) {
    if (edge.node && seen.insert(edge.node.get()).second) pending.push_back(edge.node.get());
  };
  for (size_t i = 0; i < present.size(); ++i) {
    if (present[i]) reach(roots[i]);
  }
  while (!pending.empty()) {
    const GradNode* node = pending.back();
    pending.pop_back();
    for (const GradEdge& input : node->inputs) reach(input);
  }
  std::vector<bool> found(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) found[i] = seen.contains(targets[i].node.get());
  return found;
}

}  // namespace sampan::autograd

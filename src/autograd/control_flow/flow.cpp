#include "autograd/control_flow/flow.h"

#include <map>

#include "autograd/control_flow/control_node.h"
#include "sampan/autograd/sweep.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"

namespace sampan::autograd {

TensorList Flow::sweep(const std::vector<GradEdge>& roots, const TensorList& entering,
                       const std::vector<GradEdge>& targets) const {
  std::vector<GradEdge> present;
  TensorList seeds;
  for (size_t i = 0; i < entering.size(); ++i) {
    if (!entering[i].defined() || !roots[i].node) continue;
    present.push_back(roots[i]);
    seeds.push_back(entering[i]);
  }
  return carry(present, seeds, targets);
}

Tensor GradientFlow::nothing(const TensorMeta& type) const { return ops::zeros(type); }

Tensor GradientFlow::join(const Tensor& a, const Tensor& b) const { return ops::accumulate(a, b); }

TensorList GradientFlow::carry(const std::vector<GradEdge>& roots, const TensorList& entering,
                               const std::vector<GradEdge>& targets) const {
  return grad_of_edges(roots, entering, targets, {.retain_graph = true, .create_graph = ops::grad_enabled()});
}

Tensor ReachFlow::join(const Tensor& a, const Tensor& b) const {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  return a.is(b) ? a : ops::logical_or(a, b);
}

TensorList ReachFlow::carry(const std::vector<GradEdge>& roots, const TensorList& entering,
                            const std::vector<GradEdge>& targets) const {
  const ops::GradMode off(false);
  // Newest first, so a node's turn comes after all that use it, and whatever is added lies ahead.
  const auto is_newer = [](const GradNode* a, const GradNode* b) { return a->sequence > b->sequence; };
  std::map<GradNode*, TensorList, decltype(is_newer)> flags;  // by output
  const auto add = [&](const GradEdge& edge, const Tensor& flag) {
    if (!edge.node || !flag.defined()) return;
    TensorList& outputs = flags[edge.node.get()];
    outputs.resize(edge.node->outputs.size());
    outputs[edge.slot] = join(outputs[edge.slot], flag);
  };
  for (size_t i = 0; i < roots.size(); ++i) add(roots[i], entering[i]);
  for (const auto& [node, outputs] : flags) {
    TensorList inputs;
    if (auto* control = dynamic_cast<ControlNode*>(node)) {
      const SmallVector<bool, 8> needed(node->inputs.size(), true);
      inputs = control->flow_back(*this, outputs, {needed.data(), needed.size()});
    } else {
      Tensor any;
      for (const Tensor& flag : outputs) any = join(any, flag);
      inputs = TensorList(node->inputs.size(), any);
    }
    for (size_t i = 0; i < inputs.size(); ++i) add(node->inputs[i], inputs[i]);
  }
  TensorList arrived;
  for (const GradEdge& target : targets) {
    const auto found = target.node ? flags.find(target.node.get()) : flags.end();
    arrived.push_back(found == flags.end() ? Tensor() : found->second[target.slot]);
  }
  return arrived;
}

}  // namespace sampan::autograd

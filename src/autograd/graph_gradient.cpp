#include "sampan/autograd/graph_gradient.h"

#include <algorithm>

#include "autograd/control_flow/flow.h"
#include "sampan/autograd/replay.h"
#include "sampan/autograd/sweep.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"

namespace sampan::autograd {

JointGraph differentiate(const ir::Graph& graph, const std::vector<bool>& wanted) {
  const TracerOwner owner;
  Tracer& tracer = *owner.tracer;
  const Tracer::Scope tracing(owner.tracer);
  const ops::GradMode recording(true);

  TensorList arguments;
  std::vector<GradEdge> edges;
  for (const ir::Value value : graph.body.arguments) {
    arguments.push_back(tracer.add_input(graph.type(value), !wanted[arguments.size()]));
    edges.push_back(ops::gradient_edge(arguments.back()));
  }
  TensorList results = replay(graph, arguments);

  JointGraph joint;
  joint.tracks_reach = std::any_of(graph.body.nodes.begin(), graph.body.nodes.end(),
                                   [](const ir::Node& node) { return !node.regions.empty(); });
  TensorList outputs;
  TensorList are_seeded;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!ops::requires_grad(results[i])) continue;
    joint.seeded.push_back(i);
    outputs.push_back(results[i]);
    if (joint.tracks_reach) are_seeded.push_back(tracer.add_input({{}, DType::boolean, true}, true));
  }
  TensorList seeds;
  for (const Tensor& output : outputs) seeds.push_back(tracer.add_input_like(output));
  const size_t body_nodes = tracer.body().region.nodes.size();
  const TensorList grads = grad_of_edges(edges_of(outputs), seeds, edges, {});
  for (size_t i = 0; i < grads.size(); ++i) {
    if (!grads[i].defined()) continue;
    joint.reached.push_back(i);
    results.push_back(grads[i]);
  }
  if (joint.tracks_reach) {
    const TensorList are_reached = ReachFlow().sweep(edges_of(outputs), are_seeded, edges);
    for (const size_t i : joint.reached) results.push_back(are_reached[i]);
  }
  joint.graph = tracer.graph(results);
  joint.forward_nodes = tracer.prologue().region.nodes.size() + body_nodes;
  return joint;
}

}  // namespace sampan::autograd

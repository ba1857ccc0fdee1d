#include "runtime/hand_built.h"

#include <algorithm>
#include <unordered_map>

#include "autograd/control_flow/region_values.h"
#include "sampan/autograd/replay.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/registry.h"
#include "sampan/ops/views.h"
#include "sampan/passes/passes.h"

namespace sampan::runtime {
namespace {

size_t index(ir::Value value) { return static_cast<size_t>(value); }

ir::Value latest_value(const Tracer::Input& input) { return static_cast<ir::Value>(input.cell->tensor.impl().value); }

ir::Graph graph_of(Tracer& tracer, const TensorList& results) {
  const Tracer::Scope active(tracer.shared_from_this());
  const Tracer::BlockScope outermost(tracer, tracer.body());
  const ops::GradMode on(true);
  return tracer.graph(results);
}

// The values that the results depend on, or that any node reads. A node with regions counts as one.
std::vector<bool> needed_values(const ir::Graph& graph, bool all_nodes) {
  std::vector<bool> needed(graph.types.size());
  for (const ir::Value result : graph.body.results) needed[index(result)] = true;
  for (auto node = graph.body.nodes.rbegin(); node != graph.body.nodes.rend(); ++node) {
    if (all_nodes || std::ranges::any_of(node->results, [&](ir::Value result) { return needed[index(result)]; })) {
      ir::for_each_use(*node, [&](ir::Value use) { needed[index(use)] = true; });
    }
  }
  return needed;
}

void remove_unneeded_effects(ir::Graph& graph) {
  const std::vector<bool> needed = needed_values(graph, false);
  std::erase_if(graph.body.nodes, [&](const ir::Node& node) {
    return std::ranges::none_of(node.results, [&](ir::Value result) { return needed[index(result)]; });
  });
}

// Rewrites a graph that is about to be replayed, which infers the types of new values.
class EvaluationForm {
 public:
  EvaluationForm(ir::Graph& graph, const TrainingValues& training) : graph_(graph) {
    for (const auto& [value, earlier] : training) {
      if (value != earlier) replacements_[ir::Value{value}] = ir::Value{earlier};
    }
  }

  void apply() { rewrite(graph_.body); }

 private:
  ir::Value current(ir::Value value) const {
    for (auto found = replacements_.find(value); found != replacements_.end(); found = replacements_.find(value)) {
      value = found->second;
    }
    return value;
  }

  void rewrite(ir::Region& region) {
    for (ir::Node& node : std::exchange(region.nodes, {})) {
      std::vector<ir::Region> regions = std::exchange(node.regions, {});  // so that each use is visited once
      ir::replace_uses(node, [&](ir::Value use) { return current(use); });
      for (ir::Region& inner : regions) rewrite(inner);
      node.regions = std::move(regions);
      if (!replace(node, region)) region.nodes.push_back(std::move(node));
    }
    for (ir::Value& result : region.results) result = current(result);
  }

  bool replace(const ir::Node& node, ir::Region& region) {
    const auto operand = [&](size_t i) { return std::get<ir::Value>(node.operands[i]); };
    const auto emit = [&](const char* name, std::vector<ir::Operand> operands) {
      const ir::Value result = graph_.add_value({});
      region.nodes.push_back({ops::find_operator(name), std::move(operands), {result}, {}, node.location});
      return result;
    };
    std::vector<ir::Value> values;
    if (node.op->name == "dropout" && std::get<bool>(node.operands[3])) {
      values = {operand(0)};
    } else if (node.op->name == "dropout") {
      const ir::Value one = emit("constant", {Tensor::number(1.0)});
      values = {emit("multiply", {operand(0), emit("subtract", {one, emit("item", {operand(2)})})})};
    } else if (node.op->name == "batch_norm_training") {
      const ir::Value out = emit("batch_norm", {node.operands.begin(), node.operands.end() - 1});
      values = {out, operand(1), operand(2), operand(1), operand(2)};
    } else if (node.op->name == "set_value" && is_same_value(operand(0), operand(1))) {
      values = {operand(1)};
    } else if (node.op->name == "detach") {
      detached_from_[node.results[0]] = operand(0);
    }
    for (size_t i = 0; i < values.size(); ++i) replacements_.try_emplace(node.results[i], values[i]);
    return !values.empty();
  }

  // As the update of a running statistic does, once batch norm leaves it alone.
  bool is_same_value(ir::Value target, ir::Value value) const {
    const auto found = detached_from_.find(target);
    return value == (found != detached_from_.end() ? found->second : target);
  }

  ir::Graph& graph_;
  std::unordered_map<ir::Value, ir::Value> replacements_;
  std::unordered_map<ir::Value, ir::Value> detached_from_;
};

}  // namespace

TraceSlice slice_trace(Tracer& tracer, const TensorList& outputs, bool outputs_only) {
  TraceSlice slice{graph_of(tracer, outputs)};
  ir::Graph& graph = slice.graph;
  const auto is_written = [&](const Tracer::Input& input) {
    return !outputs_only && input.outside.defined() && latest_value(input) != input.value;
  };
  for (const Tracer::Input& input : tracer.inputs()) {
    if (is_written(input)) graph.body.results.push_back(latest_value(input));
  }
  passes::remove_dead_code(graph);
  if (outputs_only) remove_unneeded_effects(graph);

  const std::vector<bool> needed = needed_values(graph, true);
  graph.body.arguments.clear();
  for (size_t i = 0; i < tracer.inputs().size(); ++i) {
    const Tracer::Input& input = tracer.inputs()[i];
    if (is_written(input)) {
      slice.written.push_back(static_cast<int>(slice.inputs.size()));
    } else if (!needed[index(input.value)]) {
      continue;
    }
    slice.inputs.push_back(i);
    graph.body.arguments.push_back(input.value);
  }
  return slice;
}

std::vector<Tensor> copy_trace(Tracer& source, Tracer& target, bool for_test, const TrainingValues& training) {
  ir::Graph graph = graph_of(source, {});
  std::vector<Tensor> copies(graph.types.size());
  std::vector<ir::Value> values = graph.body.arguments;
  for (const ir::Node& node : graph.body.nodes) values.insert(values.end(), node.results.begin(), node.results.end());
  graph.body.results = values;
  if (for_test) EvaluationForm(graph, training).apply();

  const Tracer::Scope active(target.shared_from_this());
  const ops::GradMode on(true);
  TensorList cells;
  TensorList arguments;  // apart from the cells, so that the writes below change no value of the copy
  for (const Tracer::Input& input : source.inputs()) {
    const bool is_captured = input.outside.defined();
    cells.push_back(is_captured ? target.stand_in(input.outside)
                                : target.add_input(graph.type(input.value), input.stand_in.impl().stop_gradient));
    arguments.push_back(is_captured ? autograd::frozen(cells.back()) : cells.back());
  }
  const TensorList results = autograd::replay(graph, arguments);
  for (size_t i = 0; i < values.size(); ++i) copies[index(values[i])] = results[i];
  for (size_t i = 0; i < cells.size(); ++i) {
    const Tracer::Input& input = source.inputs()[i];
    const Tensor& latest = copies[index(latest_value(input))];
    if (input.outside.defined() && !latest.is(arguments[i])) ops::set_value_(cells[i], latest);
  }
  return copies;
}

}  // namespace sampan::runtime

#include "runtime/staged_executable.h"

#include <algorithm>
#include <iterator>
#include <span>

#include "sampan/ops/tape.h"

namespace sampan::runtime {
namespace {

// Nothing is fused or planned across a cut, so there are few, and none for a small result.
constexpr int64_t kMostCuts = 16;
constexpr int64_t kLeastBytesPerStage = int64_t{256} << 10;

size_t index(ir::Value value) { return static_cast<size_t>(value); }

// Moves the nodes that the last `count` results need to the front, and says how many they are.
size_t compute_first(ir::Graph& graph, size_t count) {
  std::vector<bool> is_needed(graph.types.size());
  for (const ir::Value result : std::span(graph.body.results).last(count)) is_needed[index(result)] = true;
  std::vector<ir::Node> early;
  std::vector<ir::Node> late;
  bool follows_effect = false;  // effects keep their order
  for (auto node = graph.body.nodes.rbegin(); node != graph.body.nodes.rend(); ++node) {
    const bool moves = (follows_effect && ir::has_effects(*node)) ||
                       std::ranges::any_of(node->results, [&](ir::Value value) { return is_needed[index(value)]; });
    if (moves) ir::for_each_use(*node, [&](ir::Value use) { is_needed[index(use)] = true; });
    follows_effect = follows_effect || (moves && ir::has_effects(*node));
    (moves ? early : late).push_back(std::move(*node));
  }
  graph.body.nodes.clear();
  for (auto* nodes : {&early, &late}) std::move(nodes->rbegin(), nodes->rend(), std::back_inserter(graph.body.nodes));
  return early.size();
}

// For each stage, the position after its last node. The first has at least `uncut` nodes.
std::vector<size_t> stage_ends(const ir::Graph& graph, size_t uncut) {
  std::vector<int64_t> result_bytes(graph.types.size());
  int64_t total = 0;
  for (const ir::Value result : graph.body.results) {
    const TensorMeta& type = graph.type(result);
    if (result_bytes[index(result)] > 0 || !is_known(type.shape)) continue;
    total += result_bytes[index(result)] = element_count(type.shape).value() * item_size(type.dtype);
  }
  const int64_t share = std::max(total / kMostCuts, kLeastBytesPerStage);
  std::vector<size_t> ends;
  int64_t ready = 0;
  for (size_t i = 0; i + 1 < graph.body.nodes.size(); ++i) {
    for (const ir::Value value : graph.body.nodes[i].results) ready += result_bytes[index(value)];
    if (ready < share || i + 1 < uncut) continue;
    ends.push_back(i + 1);
    ready = 0;
  }
  ends.push_back(graph.body.nodes.size());
  return ends;
}

}  // namespace

StagedExecutable::StagedExecutable(ir::Graph graph, size_t urgent, DeviceType device)
    : value_count_(graph.types.size()), arguments_(graph.body.arguments), results_(graph.body.results) {
  const std::vector<size_t> ends = stage_ends(graph, compute_first(graph, urgent));
  stages_.resize(ends.size());

  // By value. Those of a node's regions have no maker here.
  constexpr int kNone = -2;
  constexpr int kCaller = -1;
  std::vector<int> maker(value_count_, kNone);
  std::vector<int> last_reader(value_count_, kNone);
  for (const ir::Value argument : arguments_) maker[index(argument)] = kCaller;
  for (size_t i = 0, node = 0; i < ends.size(); ++i) {
    const int number = static_cast<int>(i);
    for (; node < ends[i]; ++node) {
      ir::for_each_use(graph.body.nodes[node], [&](ir::Value use) {
        const int made_by = maker[index(use)];
        if (made_by == kNone || made_by == number || last_reader[index(use)] == number) return;
        last_reader[index(use)] = number;
        stages_[i].inputs.push_back(use);
      });
      for (const ir::Value result : graph.body.nodes[node].results) maker[index(result)] = number;
    }
  }
  for (size_t i = results_.size(); i-- > 0;) {
    const size_t value = index(results_[i]);
    const int number = std::max(maker[value], 0);
    stages_[static_cast<size_t>(number)].finished.push_back(i);
    last_reader[value] = std::max(last_reader[value], number);
  }
  for (size_t i = 0; i < value_count_; ++i) {
    if (last_reader[i] == kNone) continue;
    stages_[static_cast<size_t>(last_reader[i])].dying.push_back(static_cast<ir::Value>(i));
    if (maker[i] != kCaller) stages_[static_cast<size_t>(maker[i])].outputs.push_back(static_cast<ir::Value>(i));
  }

  auto first = graph.body.nodes.begin();
  for (size_t i = 0; i < ends.size(); ++i) {
    Stage& stage = stages_[i];
    const auto last = graph.body.nodes.begin() + static_cast<ptrdiff_t>(ends[i]);
    stage.executable =
        std::make_unique<Executable>(ir::Graph{graph.types, {stage.inputs, {first, last}, stage.outputs}}, device);
    first = last;
  }
}

void StagedExecutable::run(TensorList arguments, FunctionRef<void(size_t, Tensor)> receive) const {
  std::vector<Tensor> values(value_count_);
  for (size_t i = 0; i < arguments.size(); ++i) values[index(arguments_[i])] = std::move(arguments[i]);
  for (const Stage& stage : stages_) {
    TensorList inputs;
    for (const ir::Value input : stage.inputs) inputs.push_back(values[index(input)]);
    TensorList outputs = stage.executable->run(inputs);
    inputs.clear();
    for (size_t i = 0; i < outputs.size(); ++i) values[index(stage.outputs[i])] = std::move(outputs[i]);
    // The receiver may keep a result's memory without a copy only if nothing else still holds it.
    TensorList finished;
    for (const size_t position : stage.finished) finished.push_back(ops::snapshot(values[index(results_[position])]));
    for (const ir::Value value : stage.dying) values[index(value)] = {};
    for (size_t i = 0; i < finished.size(); ++i) receive(stage.finished[i], std::move(finished[i]));
  }
}

}  // namespace sampan::runtime

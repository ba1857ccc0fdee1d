#include "runtime/schedule.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "sampan/ops/node_call.h"
#include "sampan/passes/passes.h"

namespace sampan::runtime {
namespace {

void for_each_size_use(const ir::Node& node, FunctionRef<void(ir::Value)> visit) {
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const auto* value = std::get_if<ir::Value>(&node.operands[i]);
    if (value != nullptr && node.op->parameters[i].type == ir::ParameterType::dim) visit(*value);
    if (const auto* sizes = std::get_if<std::vector<ir::Size>>(&node.operands[i])) {
      for (const ir::Size& size : *sizes) {
        if (const auto* item = std::get_if<ir::Value>(&size)) visit(*item);
      }
    }
  }
}

class Scheduler {
 public:
  explicit Scheduler(const ir::Graph& graph) : graph_(graph), steady_(graph.types.size()) {
    for (const ir::Value argument : graph.body.arguments) steady_[index(argument)] = graph.type(argument).weak;
  }

  Block schedule(const ir::Region& region) {
    Block block{&region};
    for (const ir::Node& node : region.nodes) {
      note_steady(node);
      if (runs_alone(node)) {
        Stage stage{{}, &node};
        for (const ir::Region& inner : node.regions) stage.blocks.push_back(schedule(inner));
        block.stages.push_back(std::move(stage));
      } else if (block.stages.empty() || block.stages.back().node != nullptr) {
        block.stages.push_back(
            {{.number = segment_count++, .nodes = {&node, 1}, .binds = binds_, .resizes = resizes_}});
      } else {
        std::span<const ir::Node>& nodes = block.stages.back().segment.nodes;
        nodes = {nodes.data(), nodes.size() + 1};
      }
    }
    connect(block);
    return block;
  }

  size_t segment_count = 0;

 private:
  static size_t index(ir::Value value) { return static_cast<size_t>(value); }

  // A steady number follows from shapes and constants, so it changes no more often than they do. A loop's counter, or
  // a number read from a tensor, would ask for a new plan every time.
  void note_steady(const ir::Node& node) {
    if (!node.regions.empty() || node.op->has_effects || ops::operator_of(node).data_dependent) return;
    bool steady = true;
    if (node.op->name != "dim_size")
      ir::for_each_use(node, [&](ir::Value use) { steady = steady && steady_[index(use)]; });
    for (const ir::Value result : node.results) steady_[index(result)] = steady && graph_.type(result).weak;
  }

  bool has_moving_index(const ir::Node& node) const {
    return binds_ && takes_any_index(node) && !steady_[index(std::get<ir::Value>(node.operands.back()))];
  }

  bool runs_alone(const ir::Node& node) const {
    if (!node.regions.empty() || ops::operator_of(node).data_dependent) return true;
    if (has_moving_index(node)) return false;
    bool alone = false;
    for_each_size_use(node, [&](ir::Value size) { alone = alone || !steady_[index(size)]; });
    return alone;
  }

  static std::span<const ir::Node> nodes_of(const Stage& stage) {
    return stage.node != nullptr ? std::span(stage.node, 1) : stage.segment.nodes;
  }

  void find_inputs(Segment& segment) const {
    std::unordered_set<ir::Value> seen;
    for (const ir::Node& node : segment.nodes) {
      ir::for_each_use(node, [&](ir::Value use) {
        if (seen.insert(use).second) segment.inputs.push_back(use);
      });
      seen.insert(node.results.begin(), node.results.end());
    }
    std::unordered_set<ir::Value> sizes;
    const auto note = [&](ir::Value value) { sizes.insert(value); };
    for (auto node = segment.nodes.rbegin(); node != segment.nodes.rend(); ++node) {
      if (!has_moving_index(*node)) for_each_size_use(*node, note);
      const bool makes_size = node->results.size() == 1 && sizes.contains(node->results[0]);
      if (makes_size && node->op->name != "dim_size") ir::for_each_use(*node, note);
    }
    for (const ir::Value input : segment.inputs) segment.keyed.push_back(sizes.contains(input));
  }

  void connect(Block& block) const {
    const size_t end = block.stages.size();
    std::unordered_map<ir::Value, size_t> last_stage;
    for (size_t i = 0; i < end; ++i) {
      for (const ir::Node& node : nodes_of(block.stages[i])) {
        ir::for_each_use(node, [&](ir::Value use) { last_stage[use] = i; });
      }
    }
    for (const ir::Value result : block.region->results) last_stage[result] = end;
    const auto hold = [&](ir::Value value, size_t from) {
      const size_t last = last_stage.try_emplace(value, from).first->second;
      (last >= end ? block.kept : block.stages[last].dying).push_back(value);
    };
    for (const ir::Value argument : block.region->arguments) hold(argument, 0);
    for (size_t i = 0; i < end; ++i) {
      Stage& stage = block.stages[i];
      if (stage.node == nullptr) find_inputs(stage.segment);
      for (const ir::Node& node : nodes_of(stage)) {
        for (const ir::Value result : node.results) {
          if (stage.node == nullptr) {
            const auto last = last_stage.find(result);
            if (last == last_stage.end() || last->second == i) continue;
            stage.segment.outputs.push_back(result);
          }
          hold(result, i);
        }
      }
    }
  }

  const ir::Graph& graph_;
  std::vector<bool> steady_;
  bool binds_ = passes::is_switched_on("bind");
  bool resizes_ = passes::is_switched_on("resize");
};

}  // namespace

Schedule make_schedule(const ir::Graph& graph) {
  Scheduler scheduler(graph);
  Block body = scheduler.schedule(graph.body);
  return {std::move(body), scheduler.segment_count};
}

}  // namespace sampan::runtime

#include <algorithm>
#include <unordered_map>

#include "ops/lowered/lowered.h"
#include "passes/gpu_passes.h"
#include "passes/rewriter.h"

namespace sampan::passes {
namespace {

// A norm stays in its place, since its other results may be read before the ReLU. A node that it takes over is emptied.
class NormFinisher {
 public:
  NormFinisher(const ir::Graph& graph, ir::Region& region, const std::vector<int>& uses)
      : graph_(graph), nodes_(region.nodes), uses_(uses) {}

  void run() {
    for (ir::Node& node : nodes_) {
      for (ir::Region& inner : node.regions) NormFinisher(graph_, inner, uses_).run();
      for (const ir::Value result : node.results) makers_[result] = &node;
      if (node.op->name == "set_value") {
        take_statistic(node);
      } else if (node.op->name == "relu") {
        take_relu(node);
      }
    }
    std::erase_if(nodes_, [](const ir::Node& node) { return node.op == nullptr; });
  }

 private:
  static ir::Value input(const ir::Node& node, size_t i) { return std::get<ir::Value>(node.operands[i]); }

  ir::Node* sole_maker(ir::Value value, std::string_view name) const {
    const auto found = makers_.find(value);
    const bool fits = found != makers_.end() && found->second->op->name == name;
    return fits && uses_[static_cast<size_t>(value)] == 1 ? found->second : nullptr;
  }

  bool precedes(ir::Value value, const ir::Node& node) const {
    const auto found = makers_.find(value);
    return found == makers_.end() || found->second < &node;
  }

  // `norm` makes the result of `last` instead of `value`.
  void hand_over(ir::Node& norm, ir::Value value, ir::Node& last) {
    *std::ranges::find(norm.results, value) = last.results[0];
    makers_[last.results[0]] = &norm;
    last = {};
  }

  void take_statistic(ir::Node& write) {
    const ir::Value value = input(write, 1);
    ir::Node* const norm = sole_maker(value, "batch_norm_training");
    if (norm != nullptr && graph_.type(value) == graph_.type(write.results[0])) hand_over(*norm, value, write);
  }

  // The norm of which `value` is the main result, unless it may have to measure single numbers.
  ir::Node* norm_making(ir::Value value) const {
    ir::Node* const norm = sole_maker(value, "batch_norm_training");
    if (norm == nullptr || norm->results[0] != value) return nullptr;
    Shape shape = graph_.type(value).shape;
    shape[(setting<int64_t>(*norm, "axis") + std::ssize(shape)) % std::ssize(shape)] = 1;
    return std::ranges::any_of(shape, [](Dim size) { return size.known() && size.value() > 1; }) ? norm : nullptr;
  }

  void rectify(ir::Node& norm, ir::Operand addend, ir::Node& relu) {
    norm.op = &ops::lowered::kRectifiedNorm;
    norm.operands.insert(norm.operands.begin(), std::move(addend));
    hand_over(norm, norm.results[0], relu);
  }

  void take_relu(ir::Node& relu) {
    if (ir::Node* const norm = norm_making(input(relu, 0))) return rectify(*norm, std::monostate(), relu);
    ir::Node* const sum = sole_maker(input(relu, 0), "add");
    if (sum == nullptr || graph_.type(input(*sum, 0)) != graph_.type(input(*sum, 1))) return;
    for (const size_t side : {0, 1}) {
      ir::Node* const norm = norm_making(input(*sum, side));
      const ir::Value addend = input(*sum, 1 - side);
      if (norm == nullptr || !precedes(addend, *norm)) continue;
      *sum = {};
      return rectify(*norm, addend, relu);
    }
  }

  const ir::Graph& graph_;
  std::vector<ir::Node>& nodes_;
  const std::vector<int>& uses_;
  std::unordered_map<ir::Value, ir::Node*> makers_;
};

}  // namespace

void finish_norms(ir::Graph& graph) {
  std::vector<int> uses(graph.types.size());
  const auto count = [&](ir::Value value) { ++uses[static_cast<size_t>(value)]; };
  for (const ir::Node& node : graph.body.nodes) ir::for_each_use(node, count);
  std::ranges::for_each(graph.body.results, count);
  NormFinisher(graph, graph.body, uses).run();
}

}  // namespace sampan::passes

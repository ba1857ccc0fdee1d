#include "passes/substitution.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {

std::vector<bool> drop_zero_terms(ir::Graph& graph, std::span<const ir::Value> present,
                                  std::span<const ir::Value> absent) {
  constexpr uint8_t kPresent = 1;
  constexpr uint8_t kAbsent = 2;
  std::vector<uint8_t> sources(graph.types.size());
  const auto fed_by = [&](ir::Value value) -> uint8_t& { return sources[static_cast<size_t>(value)]; };
  for (const ir::Value value : present) fed_by(value) = kPresent;
  for (const ir::Value value : absent) fed_by(value) = kAbsent;
  // Values inside regions are left unmarked: a loop may carry either kind to any of them.
  for (const ir::Node& node : graph.body.nodes) {
    uint8_t joined = 0;
    ir::for_each_use(node, [&](ir::Value value) { joined |= fed_by(value); });
    for (const ir::Value result : node.results) fed_by(result) = graph.type(result).weak ? 0 : joined;
  }

  Substitution substitution(graph);
  substitution.walk(graph.body, [&](const ir::Node& node) {
    for (size_t side = 0; node.op->name == "add" && side < 2; ++side) {
      const auto other = std::get<ir::Value>(node.operands[1 - side]);
      if (fed_by(std::get<ir::Value>(node.operands[side])) != kAbsent) continue;
      if (graph.type(other) != graph.type(node.results[0])) continue;
      substitution.replace(node.results[0], other);
      return true;
    }
    return false;
  });

  std::vector<bool> is_zero;
  for (const ir::Value result : graph.body.results) is_zero.push_back((fed_by(result) & kPresent) == 0);
  return is_zero;
}

}  // namespace sampan::passes

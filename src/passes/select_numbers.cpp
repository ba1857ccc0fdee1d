#include <algorithm>

#include "sampan/ops/registry.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

bool only_picks_numbers(const ir::Graph& graph, const ir::Node& node) {
  if (node.op != &ir::kIf || !graph.type(std::get<ir::Value>(node.operands[0])).weak) return false;
  return std::ranges::all_of(node.regions, [&](const ir::Region& branch) {
    const auto is_constant = [](const ir::Node& inner) { return inner.op->name == "constant"; };
    const auto are_one_number_type = [&](ir::Value yielded, ir::Value result) {
      const TensorMeta& type = graph.type(result);
      return type.weak && type.list_depth == 0 && graph.type(yielded) == type;
    };
    return std::ranges::all_of(branch.nodes, is_constant) &&
           std::ranges::equal(branch.results, node.results, are_one_number_type);
  });
}

void select_within(const ir::Graph& graph, ir::Region& region) {
  static const ops::Operator* const where = ops::find_operator("where");
  for (ir::Node& node : std::exchange(region.nodes, {})) {
    for (ir::Region& inner : node.regions) select_within(graph, inner);
    if (!only_picks_numbers(graph, node)) {
      region.nodes.push_back(std::move(node));
      continue;
    }
    for (ir::Region& branch : node.regions) std::ranges::move(branch.nodes, std::back_inserter(region.nodes));
    for (size_t i = 0; i < node.results.size(); ++i) {
      region.nodes.push_back({where,
                              {node.operands[0], node.regions[0].results[i], node.regions[1].results[i]},
                              {node.results[i]},
                              {},
                              node.location});
    }
  }
}

}  // namespace

void select_numbers(ir::Graph& graph) { select_within(graph, graph.body); }

}  // namespace sampan::passes

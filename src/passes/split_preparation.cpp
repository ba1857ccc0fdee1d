#include "passes/rewriter.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {

ir::Graph split_preparation(ir::Graph& graph, std::span<const ir::Value> weights) {
  ir::Graph preparation{graph.types, {{weights.begin(), weights.end()}}};
  std::vector<bool> is_prepared(graph.types.size());
  Rewriter rewriter(graph, weights);
  rewriter.run([&](ir::Node node) {
    const Change change = rewriter.change_of(node);
    if (change != Change::always) preparation.body.nodes.push_back(node);
    if (change != Change::with_weights) return rewriter.keep(std::move(node));
    rewriter.note_change(node.results[0], change);
    is_prepared[static_cast<size_t>(node.results[0])] = true;
  });
  const auto pass_on = [&](ir::Value value) {
    if (!is_prepared[static_cast<size_t>(value)]) return;
    is_prepared[static_cast<size_t>(value)] = false;
    preparation.body.results.push_back(value);
    graph.body.arguments.push_back(value);
  };
  for (const ir::Node& node : graph.body.nodes) ir::for_each_use(node, pass_on);
  for (const ir::Value result : graph.body.results) pass_on(result);
  remove_dead_code(preparation);
  return preparation;
}

}  // namespace sampan::passes

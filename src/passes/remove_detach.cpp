#include "passes/substitution.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {

void remove_detach(ir::Graph& graph) {
  Substitution substitution(graph);
  substitution.walk(graph.body, [&](const ir::Node& node) {
    if (node.op->name != "detach" && node.op->name != "list_detach") return false;
    substitution.replace(node.results[0], std::get<ir::Value>(node.operands[0]));
    return true;
  });
}

}  // namespace sampan::passes

#include "sampan/passes/passes.h"

namespace sampan::passes {

void prepare_to_run(ir::Graph& graph) {
  remove_detach(graph);
  remove_dead_code(graph);
  merge_common_nodes(graph);
}

}  // namespace sampan::passes

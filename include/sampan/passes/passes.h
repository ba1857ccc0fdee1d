#pragma once

// Graph-to-graph rewrites. Each keeps the graph's arguments, the numbers of its values and what it computes.

#include <span>

#include "sampan/ir/graph.h"

namespace sampan::passes {

// Drops the nodes, branch results and loop values that neither a result nor an effect depends on.
void remove_dead_code(ir::Graph& graph);

// Computes equal nodes once.
void merge_common_nodes(ir::Graph& graph);

// Drops `detach`, after which the graph can be run but no longer differentiated.
void remove_detach(ir::Graph& graph);

// For a graph that is linear in the arguments `present` and `absent`, where the latter are zero: leaves out the terms
// of sums that they alone feed. Returns which results are zero for that reason.
std::vector<bool> drop_zero_terms(ir::Graph& graph, std::span<const ir::Value> present,
                                  std::span<const ir::Value> absent);

// The passes that every graph goes through before it runs, in order.
void prepare_to_run(ir::Graph& graph);

}  // namespace sampan::passes

#pragma once

#include "sampan/ir/graph.h"

namespace sampan::autograd {

// Calls the graph's operators one by one, as if by hand: eagerly, or into the graph being built, and recorded for
// gradients either way. Every check is made again, so the graph need only have passed `ir::verify`.
TensorList replay(const ir::Graph& graph, const TensorList& arguments);

// The graph made again by `replay`, with types that can be trusted.
ir::Graph retrace(const ir::Graph& graph);

}  // namespace sampan::autograd

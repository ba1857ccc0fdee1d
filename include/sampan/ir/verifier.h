#pragma once

#include "sampan/ir/graph.h"

namespace sampan::ir {

// Regions nest at most this deep, so code that walks a verified graph may recurse.
inline constexpr int kMaxNesting = 100;

// Raises unless the graph is well formed: each value is defined once, before its uses and in a region that encloses
// them; each node has the operands, results and regions that its schema lists; `if` and `while` keep their contracts.
// It is safe on any graph. Whether a result's type follows from the operands is for the shape functions to say.
void verify(const Graph& graph);

}  // namespace sampan::ir

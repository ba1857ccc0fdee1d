#pragma once

// From a graph's node back to a call of its operator.

#include <vector>

#include "sampan/ir/graph.h"
#include "sampan/ops/operator.h"

namespace sampan::ops {

// Only for a node without regions.
inline const Operator& operator_of(const ir::Node& node) { return static_cast<const Operator&>(*node.op); }

// The arguments with which to call a node's operator.
std::vector<Argument> arguments_of(const ir::Node& node, FunctionRef<const Tensor&(ir::Value)> tensor_of,
                                   Dim (*to_dim)(const Tensor&));

// Adds to an error the user's lines that made the node.
void note_location(Error& error, const ir::Location& location);

// Whether the condition of an `if` or a `while`, which has data, is true.
bool condition_holds(const Tensor& condition);

}  // namespace sampan::ops

#pragma once

#include "runtime/plan.h"

namespace sampan::runtime {

// Runs one node that has no regions, without a plan.
TensorList run_node(const ir::Node& node, Frame& frame, const Context& context);

// Has an error name the node's operator, and the user's lines that made it.
void note_node(Error& error, const ir::Node& node);

}  // namespace sampan::runtime

#pragma once

#include "runtime/plan.h"

namespace sampan::runtime {

// Runs one node that has no regions, without a plan.
TensorList run_node(const ir::Node& node, Frame& frame, const Context& context);

}  // namespace sampan::runtime

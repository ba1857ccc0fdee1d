#pragma once

#include "sampan/core/tensor.h"
#include "sampan/passes/passes.h"

namespace sampan::runtime {

// Runs the passes on a graph whose last arguments are `weights`, and computes what follows from those. Gives the
// tensors for the arguments that then stand in their place.
TensorList prepare_for_good(ir::Graph& graph, TensorList weights, passes::Rounding rounding);

}  // namespace sampan::runtime

#pragma once

// Rewrites that save a GPU launches and sweeps over memory. They need no steady weights, so they also serve training,
// and they leave the arithmetic as it is.

#include "sampan/ir/graph.h"

namespace sampan::passes {

// Has a float32 product with a matrix add its result to the other term of the sum after it. The graph can then only be
// run.
void accumulate_in_products(ir::Graph& graph);

// Has a batch norm in training do the sum and the ReLU after it, and give its running statistics without a copy. The
// graph can then only be run.
void finish_norms(ir::Graph& graph);

// Mixed precision casts each weight to a half, and its gradient back. This joins such casts of arguments, and those
// that only make results. The graph can then only be run.
void gather_casts(ir::Graph& graph);

// cuBLAS takes heads only if they are evenly spaced, so each product copies those that were split off the features.
// This copies them once instead, where at least `readers` products read them. The graph can still be differentiated.
void share_head_copies(ir::Graph& graph, int readers);

}  // namespace sampan::passes

#pragma once

// The reverse sweep over the tape. Rules are written in operators, so under a tracer the same sweep builds a graph.

#include <vector>

#include "sampan/core/tensor.h"

namespace sampan::autograd {

struct SweepOptions {
  bool retain_graph = false;
  bool create_graph = false;
  // Under a tracer: raise rather than miss a path that leads through operators outside the graph or the region.
  bool whole_history = false;
};

// Adds to the gradient of every leaf that `outputs` depend on. `output_grads` has one entry for each output, and an
// undefined one means ones.
void backward(const TensorList& outputs, const TensorList& output_grads, SweepOptions options = {});

// The gradients of `inputs`, undefined for one that the outputs do not depend on. None flows on through `blocked`.
TensorList grad(const TensorList& outputs, const TensorList& output_grads, const TensorList& inputs,
                SweepOptions options = {}, const TensorList& blocked = {});

std::vector<GradEdge> edges_of(const TensorList& tensors);
// `grad` for tensors named by their edges: where they stood on the tape before any later write.
TensorList grad_of_edges(const std::vector<GradEdge>& outputs, const TensorList& output_grads,
                         const std::vector<GradEdge>& inputs, SweepOptions options,
                         const std::vector<GradEdge>& blocked = {});

}  // namespace sampan::autograd

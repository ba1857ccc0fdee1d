#pragma once

// A hand-built program is a trace that stays open. What runs, is saved or is cloned is taken from it on demand.

#include <utility>
#include <vector>

#include "sampan/ops/tracer.h"

namespace sampan::runtime {

// The part of a trace that one run needs.
struct TraceSlice {
  ir::Graph graph;  // its results are the outputs, then a new value for each of `written`
  std::vector<int> written;
  std::vector<size_t> inputs;  // for each argument, its position among the tracer's inputs
};
// With `outputs_only`, it leaves out writes to captured tensors, and effects that no output depends on.
TraceSlice slice_trace(Tracer& tracer, const TensorList& outputs, bool outputs_only);

// Values that only training computes, each with the earlier value to use in its place otherwise.
using TrainingValues = std::vector<std::pair<int32_t, int32_t>>;

// Makes a trace again in an empty tracer. Returns, by value of `source`, the tensor of `target` that stands for it, or
// an undefined one for a value inside a region. With `for_test`, dropout and batch norm take their evaluation form,
// and each of `training` gives way to its earlier value.
std::vector<Tensor> copy_trace(Tracer& source, Tracer& target, bool for_test, const TrainingValues& training);

}  // namespace sampan::runtime

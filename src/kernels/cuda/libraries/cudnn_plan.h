#pragma once

// Turns the description of a cuDNN graph into a plan, keeps that, and runs it.

#include "kernels/cuda/libraries/plan_cache.h"

namespace sampan::cuda {

// Which of cuDNN's engines may run a graph.
struct EngineRules {
  bool tensor_cores = true;
  // Whether to take a slow, general engine where the heuristics offer no other.
  bool last_resort = true;
  int64_t workspace_bytes = INT64_MAX;
  // Whether to take the fastest of the first few, and not the first. They are timed on the call's own tensors, so it
  // must not read what it writes.
  bool timed = false;
};

// Descriptors as plain numbers, so that describing a call is cheap, and is also the key of its plan. A descriptor is
// its type, then (name, type, count, values...) for each attribute, then kEndOfDescriptor. It refers to an earlier one
// by number, and real numbers are whole. The last one is the graph.
using Description = PlanKey;
inline constexpr int64_t kEndOfDescriptor = -1;
inline constexpr int64_t kFirstTensorId = 1;

// Queues the graph. `addresses` are those of its tensors, in the order of their ids. False, with nothing queued, if no
// engine fits.
bool run_cudnn(const Card& card, Description description, std::span<void* const> addresses, EngineRules rules);

}  // namespace sampan::cuda

#pragma once

// The one path of every call: check and infer, then run the kernel or append a node, then record for the gradient.

#include <map>
#include <string>

#include "sampan/ops/operator.h"

namespace sampan::ops {

// These use `arguments` as scratch space.
TensorList dispatch(const Operator& op, Arguments arguments);
Tensor dispatch_one(const Operator& op, Arguments arguments);
// Runs the twin. The outputs that it wrote come back as the arguments themselves.
TensorList dispatch_in_place(const Operator& op, Arguments arguments);
Tensor dispatch_in_place_one(const Operator& op, Arguments arguments);

// For tests: counts this thread's calls by operator until the next call of this, and returns the counts so far.
std::map<std::string, int64_t> count_operators(bool enable);

}  // namespace sampan::ops

#pragma once

#include <functional>

#include "sampan/ops/operator.h"

namespace sampan::ops {

// Sees the outputs of each operator that this thread runs on data, but not of those that it calls itself.
using Observer = std::function<void(const Operator&, const TensorList&)>;

// An empty one ends the observation.
void set_observer(Observer observer);

}  // namespace sampan::ops

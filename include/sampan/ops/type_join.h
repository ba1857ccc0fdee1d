#pragma once

#include <optional>

#include "sampan/core/tensor.h"

namespace sampan::ops {

// The type of a value that is either `a` or `b`, if there is one. Sizes that differ become `Dim::unknown()`.
std::optional<TensorMeta> join_types(const TensorMeta& a, const TensorMeta& b);

}  // namespace sampan::ops

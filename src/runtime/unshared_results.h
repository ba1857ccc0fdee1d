#pragma once

#include <utility>

#include "ops/eager_strides.h"
#include "sampan/runtime/executable.h"

namespace sampan::runtime {

// Whether nothing else has the tensor, its memory or its history.
inline bool is_alone(const Tensor& tensor) {
  return tensor.use_count() == 1 && tensor.storage().use_count() == 1 && !tensor.storage()->is_foreign() &&
         !tensor.impl().edge.node && tensor.impl().stop_gradient;
}

// As `unshared`, but a copy has the strides that the tensor has, since they decide whether a reshape is a view.
inline Tensor unshared_with_strides(Tensor tensor) {
  if (tensor.is_contiguous() || tensor.is_list() || is_alone(tensor)) return unshared(std::move(tensor));
  return ops::copy_with_strides(tensor);
}

}  // namespace sampan::runtime

#pragma once

// From a tensor to its elements.

#include "sampan/core/tensor.h"

namespace sampan::cpu {

// Calls `body.template operator()<T>()` with the element type of `dtype`, which is float32 or float64.
template <class Body>
void visit_float(DType dtype, const Body& body) {
  if (dtype == DType::float32) return body.template operator()<float>();
  body.template operator()<double>();
}

// Null for an optional operand that is left out.
template <class T>
T* data_or_null(const Tensor& tensor) {
  return tensor.defined() ? tensor.data<T>() : nullptr;
}

}  // namespace sampan::cpu

#pragma once

// What gradient rules use besides operators.

#include "sampan/core/tensor.h"

namespace sampan::ops {

// Whether this thread records operators for gradients.
bool grad_enabled();
void set_grad_enabled(bool enabled);

class GradMode {
 public:
  explicit GradMode(bool enabled) : outer_(grad_enabled()) { set_grad_enabled(enabled); }
  GradMode(const GradMode&) = delete;
  GradMode& operator=(const GradMode&) = delete;
  ~GradMode() { set_grad_enabled(outer_); }

 private:
  bool outer_;
};

// The sum of two gradients of one value. The gradient of a list is a list in which a missing element is zero.
Tensor accumulate(const Tensor& a, const Tensor& b);
Tensor zeros(const TensorMeta& meta);
inline Tensor or_zeros(const Tensor& tensor, const TensorMeta& meta) { return tensor.defined() ? tensor : zeros(meta); }

// Tells the generator that a formula needs only shapes and dtypes, so that no data is saved.
template <class T>
const T& meta_of(const T& tensors) {
  return tensors;
}

}  // namespace sampan::ops

#pragma once

// Small steps that bring tensors into the form that a library takes.

#include <algorithm>
#include <initializer_list>

#include "kernels/cuda/kernel_table.h"

namespace sampan::cuda {

// No kernel of the libraries gains from more. Telling more apart would only multiply plans.
inline constexpr int64_t kWidestAlignment = 16;

// In bytes, of the first element and of those that are multiples of `stride` further.
inline int64_t alignment_of(const Tensor& x, int64_t stride = 0) {
  const int64_t bits = static_cast<int64_t>(address_of(x.bytes())) | stride * item_size(x.dtype()) | kWidestAlignment;
  return bits & -bits;
}

// What follows a product or a convolution, in this order. `addend` is contiguous, and has the result's shape.
struct Epilogue {
  Tensor addend;
  Tensor bias;
};

Tensor permuted(const Tensor& x, std::initializer_list<int64_t> axes);
// Contiguous, and aligned as new memory is.
Tensor copy_of(const Tensor& x);
// `x` itself if it is contiguous or undefined.
inline Tensor contiguous(const Tensor& x) { return !x.defined() || x.is_contiguous() ? x : copy_of(x); }
Tensor scratch_bytes(size_t bytes, Device device);
// Returns true, as a kernel that is done does.
bool fill_zero(const Tensor& out);

// Runs an operator's generated kernel into `out`. Raises if that declines.
void run_into(const Tensor& out, std::string_view name, std::initializer_list<Argument> arguments);
// The epilogue as kernels of its own. Its bias broadcasts to `out`.
void finish_apart(const Tensor& out, const Epilogue& epilogue);

}  // namespace sampan::cuda

#pragma once

// What the shape functions and gradient rules of several families ask of their operands.

#include "sampan/core/tensor.h"

namespace sampan::ops {

// As with `may_equal`, what passes on a symbol is checked again when the graph runs.
inline bool may_be_one_element(const Tensor& x) { return may_equal(element_count(x.shape()), 1); }
// Whether broadcasting `shape` against `target` leaves `target` as it is.
bool may_broadcast_to(const Shape& shape, const Shape& target);

// Each raises under the operand's `name`. An optional operand that is left out passes `check_operand`.
void check_operand(const char* name, const Tensor& operand, const Shape& shape, DType dtype);
void check_number(const char* name, const Tensor& operand);
void check_real_number(const char* name, const Tensor& operand);

// Halves are computed in float32, and so go with float32 weights, statistics and state.
inline DType working_dtype(const Tensor& x) { return is_half(x.dtype()) ? DType::float32 : x.dtype(); }
// The complex dtype with the precision of `dtype`, which is no half.
inline DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DType::float32 ? DType::complex64 : DType::complex128;
}

// A shape without its batch and channel axes.
inline Shape spatial_sizes(const Shape& shape, bool channels_last) {
  return {shape.begin() + (channels_last ? 1 : 2), shape.end() - (channels_last ? 1 : 0)};
}

}  // namespace sampan::ops

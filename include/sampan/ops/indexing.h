#pragma once

// Reading and assignment by index, as `x[key]` and `x[key] = value` do in Python.
//
// The rules are NumPy's, with Paddle's one difference: integers and an ellipsis are applied first, and so do not count
// when deciding whether the tensors in a key stand side by side. `x[0, :, i]` is `x[0][:, i]`.

#include "sampan/core/tensor.h"

namespace sampan::ops {

// One item of a key.
struct Index {
  enum class Kind : uint8_t { integer, slice, new_axis, ellipsis, tensor };

  Kind kind;
  Dim start;  // of a slice, or the integer
  Dim end;
  Dim step = 1;  // a symbol has to turn out positive
  Tensor picks;  // int32 or int64 positions, or a bool mask over as many axes as it has

  static Index integer(Dim position) { return {Kind::integer, position}; }
  // Dim::kLimit and its negative are the open bounds.
  static Index slice(Dim start, Dim end, Dim step = 1) { return {Kind::slice, start, end, step}; }
  static Index new_axis() { return {Kind::new_axis}; }
  static Index ellipsis() { return {Kind::ellipsis}; }
  static Index tensor(Tensor picks) { return {Kind::tensor, {}, {}, 1, std::move(picks)}; }
};
using Key = SmallVector<Index, 4>;

// A view of `x` unless the key holds a tensor.
Tensor get_item(const Tensor& x, const Key& key);
// `value` is broadcast and cast.
void set_item(const Tensor& x, const Key& key, const Tensor& value);

}  // namespace sampan::ops

#include <algorithm>

#include "kernels/cuda/device/parts.cuh"
#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/lines.h"
#include "kernels/cuda/families/map.h"
#include "kernels/rearranging.h"
#include "sampan/core/windows.h"

namespace sampan::cuda {
namespace {

// `part` is an alias of some of `out`.
bool replace_part(const Tensor& x, const Tensor& value, const Tensor& part, const Tensor& out) {
  copy_unless_in_place(x, out);
  copy(value, part);
  return true;
}

bool slice_scatter(const KernelCall& call, const Tensor& x, const Tensor& value, const IntList& axes,
                   const Shape& starts, const Shape& ends, const IntList& strides) {
  const Tensor& out = call.outputs[0];
  return replace_part(
      x, value,
      out.alias(slice_shape(out.shape(), axes, starts, ends, strides), slice_layout(out, axes, starts, ends, strides)),
      out);
}

bool select_scatter(const KernelCall& call, const Tensor& x, const Tensor& value, int64_t axis, Dim index) {
  const Tensor& out = call.outputs[0];
  return replace_part(x, value, out.alias(select_shape(out.shape(), axis, index), select_layout(out, axis, index)),
                      out);
}

bool diagonal_scatter(const KernelCall& call, const Tensor& x, const Tensor& value, int64_t offset, int64_t axis1,
                      int64_t axis2) {
  const Tensor& out = call.outputs[0];
  return replace_part(
      x, value,
      out.alias(diagonal_shape(out.shape(), offset, axis1, axis2), diagonal_layout(out, offset, axis1, axis2)), out);
}

// Many parts take one launch, but for those that are strided or of another dtype.
void copy_parts(const TensorList& parts, const Tensor& whole, int64_t axis, bool joins) {
  static_assert(sizeof(device::PartsCall) <= 4096);
  axis = normalize_axis(axis, whole.rank());
  const auto [rows, size, inner] = around(whole, axis);
  device::PartsCall call{0, 0, joins, whole.bytes(), rows, size * inner};
  const auto launch_listed = [&] {
    launch(whole.device(), {"parts.cuh", instance("copy_parts", {same_size_dtype(whole.dtype())})}, call.pieces, call);
    call.pieces = call.count = 0;
  };
  int64_t end = 0;
  for (const Tensor& part : parts) {
    const int64_t first = std::exchange(end, end + part.size(axis));
    if (part.numel() == 0) continue;
    if (!part.is_contiguous() || !whole.is_contiguous() || !are_on_card_as(whole.dtype(), {part})) {
      const Tensor window = narrowed(whole, axis, first, part.size(axis));
      joins ? copy(part, window) : copy(window, part);
      continue;
    }
    const int64_t row_length = part.size(axis) * inner;
    const int64_t row_packs = divide_up(row_length, pack_width(whole.dtype()));
    call.parts[call.count++] = {call.pieces, part.bytes(), row_length, divisor(row_packs), first * inner};
    call.pieces += blocks_for(rows * row_packs);
    if (call.count == device::PartsCall::kRoom) launch_listed();
  }
  launch_listed();
}

bool concat(const KernelCall& call, const TensorList& parts, int64_t axis) {
  copy_parts(parts, call.outputs[0], axis, true);
  return true;
}

bool split(const KernelCall& call, const Tensor& x, const Shape& sections, int64_t axis) {
  copy_parts(call.outputs, x, axis, false);
  return true;
}

bool flip(const KernelCall& call, const Tensor& x, const IntList& axis) {
  copy(flipped(x, axis), call.outputs[0]);
  return true;
}

bool roll(const KernelCall& call, const Tensor& x, const Shape& shifts, const IntList& axis) {
  roll_by_copies(x, shifts, axis, call.outputs[0],
                 [](const Tensor& source, const Tensor& target) { copy(source, target); });
  return true;
}

bool pad(const KernelCall& call, const Tensor& x, const Shape& paddings, const Tensor& value) {
  const Tensor& out = call.outputs[0];
  Tensor source = x;
  Tensor target = out;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    // x covers [first, last) of this axis of the result.
    const int64_t before = paddings[2 * axis].value();
    const int64_t first = std::clamp<int64_t>(before, 0, out.size(axis));
    const int64_t last = std::clamp(std::min(before, out.size(axis)) + x.size(axis), first, out.size(axis));
    source = narrowed(source, axis, first < last ? first - before : 0, last - first);
    target = narrowed(target, axis, first, last - first);
  }
  if (target.numel() < out.numel()) copy(value.alias({}), out);
  copy(source, target);
  return true;
}

bool keep_triangle(const KernelCall& call, const Tensor& x, Dim diagonal) {
  // Column minus row is how far above the main diagonal an element is.
  const int64_t sign = call.name == "triu" ? 1 : -1;
  const Tensor distances = positions({x.size(-2), x.size(-1)}, {-sign, sign});
  map("triangle", "const auto y0 = x1 >= x2 ? x0 : decltype(x0){};",
      {as_same_size(x), distances, Tensor::number(sign * std::clamp(diagonal.value(), -x.size(-2), x.size(-1)))},
      {as_same_size(call.outputs[0])});
  return true;
}

}  // namespace

void add_shape_kernels() {
  add_kernel("slice_scatter", typed<slice_scatter>);
  add_kernel("select_scatter", typed<select_scatter>);
  add_kernel("diagonal_scatter", typed<diagonal_scatter>);
  add_kernel("concat", typed<concat>);
  add_kernel("split", typed<split>);
  add_kernel("flip", typed<flip>);
  add_kernel("roll", typed<roll>);
  add_kernel("pad", typed<pad>);
  for (const char* const name : {"tril", "triu"}) add_kernel(name, typed<keep_triangle>);
}

}  // namespace sampan::cuda

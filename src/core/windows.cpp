#include "sampan/core/windows.h"

#include <algorithm>

namespace sampan {
namespace {

// A bound counted from the front and held to [low, size + low]. A known sign spares a graph one of the two clamps.
Dim clamp_bound(Dim bound, Dim size, int64_t low) {
  const Dim high = size + low;
  if (!bound.known()) return minimum(maximum(wrap_index(bound, size), low), high);
  if (bound.value() >= Dim::kLimit) return high;
  if (bound.value() <= -Dim::kLimit || (bound == 0 && low == 0)) return low;
  return bound.value() < 0 ? maximum(size + bound, low) : minimum(bound, high);
}

template <class List>
void remove_axes(List& list, int64_t a, int64_t b) {
  list.erase(list.begin() + std::max(a, b));
  list.erase(list.begin() + std::min(a, b));
}

Dim diagonal_length(Dim rows, Dim columns, int64_t offset) {
  if (offset == 0) return minimum(rows, columns);
  const Dim shift = std::min(offset, Dim::kLimit);
  return maximum(offset > 0 ? minimum(rows, columns - shift) : minimum(rows + shift, columns), 0);
}

}  // namespace

SliceRange resolve_slice(Dim size, Dim start, Dim end, int64_t step) {
  const int64_t low = step > 0 ? 0 : -1;
  const Dim first = clamp_bound(start, size, low);
  const Dim last = clamp_bound(end, size, low);
  Dim span;
  if (step > 0) {
    span = first == 0 ? last : maximum(last - first, 0);
  } else {
    span = last == -1 ? first + 1 : maximum(first - last, 0);
  }
  const int64_t stride = std::abs(std::max(step, -Dim::kLimit));
  return {first, stride == 1 ? span : (span - 1) / stride + 1};
}

Shape slice_shape(const Shape& shape, const IntList& axes, const Shape& starts, const Shape& ends,
                  const IntList& steps) {
  check(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
        "axes, starts, ends and strides must be equally long, but are {}, {}, {} and {}.", axes, starts, ends, steps);
  axis_bits(axes, std::ssize(shape));
  Shape result = shape;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = existing_axis(axes[i], std::ssize(shape));
    check(steps[i] != 0, "a slice's step cannot be zero, but the steps along axes {} are {}.", axes, steps);
    result[axis] = resolve_slice(shape[axis], starts[i], ends[i], steps[i]).length;
  }
  return result;
}

Layout slice_layout(const Tensor& x, const IntList& axes, const Shape& starts, const Shape& ends,
                    const IntList& steps) {
  Layout layout = x.layout();
  if (x.numel() == 0) return layout;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto [first, length] = resolve_slice(x.dim(axes[i]), starts[i], ends[i], steps[i]);
    int64_t& stride = layout.strides[normalize_axis(axes[i], x.rank())];
    if (length.value() > 0) layout.offset += first.value() * stride;
    if (length.value() > 1) stride *= steps[i];  // a step that is never taken may be too large to multiply
  }
  return layout;
}

Shape select_shape(const Shape& shape, int64_t axis, Dim index) {
  axis = existing_axis(axis, std::ssize(shape));
  const Dim size = shape[axis];
  check(!index.known() || !size.known() || (index.value() >= -size.value() && index.value() < size.value()),
        ErrorKind::out_of_range, "index {} is out of range for axis {} of size {}.", index, axis, size);
  Shape result = shape;
  result.erase(result.begin() + axis);
  return result;
}

Layout select_layout(const Tensor& x, int64_t axis, Dim index) {
  Layout layout = x.layout();
  if (x.numel() > 0) layout.offset += wrap_index(index, x.dim(axis)).value() * x.stride(axis);
  layout.strides.erase(layout.strides.begin() + normalize_axis(axis, x.rank()));
  return layout;
}

Shape diagonal_shape(const Shape& shape, int64_t offset, int64_t axis1, int64_t axis2) {
  check(shape.size() >= 2, ErrorKind::out_of_range, "x must have at least 2 dimensions, but its shape is {}.", shape);
  axis1 = existing_axis(axis1, std::ssize(shape), ErrorKind::out_of_range);
  axis2 = existing_axis(axis2, std::ssize(shape), ErrorKind::out_of_range);
  check(axis1 != axis2, "axis1 and axis2 must differ, but both are {}.", axis1);
  Shape result = shape;
  remove_axes(result, axis1, axis2);
  result.push_back(diagonal_length(shape[axis1], shape[axis2], offset));
  return result;
}

Layout diagonal_layout(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  Layout layout = x.layout();
  if (x.numel() > 0 && diagonal_length(x.dim(axis1), x.dim(axis2), offset) != 0) {
    layout.offset += offset > 0 ? offset * x.stride(axis2) : -offset * x.stride(axis1);
  }
  remove_axes(layout.strides, normalize_axis(axis1, x.rank()), normalize_axis(axis2, x.rank()));
  layout.strides.push_back(x.stride(axis1) + x.stride(axis2));
  return layout;
}

Tensor narrowed(const Tensor& x, int64_t axis, int64_t first, int64_t length) {
  Shape shape = x.shape();
  shape[axis] = length;
  Layout layout = x.layout();
  if (length > 0 && x.numel() > 0) layout.offset += first * x.stride(axis);
  return x.alias(std::move(shape), std::move(layout));
}

}  // namespace sampan

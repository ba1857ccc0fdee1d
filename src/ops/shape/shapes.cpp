#include <algorithm>

#include "ops/operands.h"
#include "ops/shape/rules.h"
#include "sampan/core/windows.h"

namespace sampan::ops {
namespace {

TensorMeta overwritten(const Tensor& x, const Shape& part, const Tensor& value) {
  check(may_broadcast_to(value.shape(), part),
        "a value of shape {} cannot be broadcast to the shape {} of the part that it replaces.", value.shape(), part);
  return {x.shape(), x.dtype()};
}

}  // namespace

TensorMeta infer_transpose(const Tensor& x, const IntList& perm) {
  check(std::ssize(perm) == x.rank(), "perm must name each axis of x once, but is {} for the shape {}.", perm,
        x.shape());
  axis_bits(perm, x.rank());
  Shape shape;
  for (const int64_t axis : perm) shape.push_back(x.dim(axis));
  return {std::move(shape), x.dtype()};
}

std::optional<Layout> view_transpose(const Tensor& x, const IntList& perm, const Shape& out_shape) {
  Layout layout{{}, x.layout().offset};
  for (const int64_t axis : perm) layout.strides.push_back(x.stride(axis));
  return layout;
}

TensorMeta infer_squeeze(const Tensor& x, const IntList& axis, bool all) {
  const uint64_t dropped = axis_bits(axis, x.rank());
  Shape shape;
  for (int64_t i = 0; i < x.rank(); ++i) {
    const bool drops = has_axis(dropped, i);
    check(drops ? may_equal(x.dim(i), 1) : !all || x.dim(i) != 1,
          "axis {} of the shape {} was taken {} of size 1, and a graph cannot change a result's rank as it runs. "
          "Squeeze only axes whose size is always 1.",
          i, x.shape(), drops ? "to be" : "not to be");
    if (!drops) shape.push_back(x.dim(i));
  }
  return {std::move(shape), x.dtype()};
}

std::optional<Layout> view_squeeze(const Tensor& x, const IntList& axis, bool all, const Shape& out_shape) {
  const uint64_t dropped = axis_bits(axis, x.rank());
  Layout layout{{}, x.layout().offset};
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (!has_axis(dropped, i)) layout.strides.push_back(x.stride(i));
  }
  return layout;
}

TensorMeta infer_unsqueeze(const Tensor& x, const IntList& axis) {
  const int64_t rank = x.rank() + std::ssize(axis);
  const uint64_t added = axis_bits(axis, rank);
  Shape shape;
  for (int64_t i = 0, next = 0; i < rank; ++i) shape.push_back(has_axis(added, i) ? Dim(1) : x.dim(next++));
  return {std::move(shape), x.dtype()};
}

std::optional<Layout> view_unsqueeze(const Tensor& x, const IntList& axis, const Shape& out_shape) {
  const uint64_t added = axis_bits(axis, std::ssize(out_shape));
  Layout layout{{}, x.layout().offset};
  for (int64_t i = 0, next = 0; i < std::ssize(out_shape); ++i) {
    if (has_axis(added, i)) {
      layout.strides.push_back(next < x.rank() ? x.stride(next) * x.size(next) : 1);
    } else {
      layout.strides.push_back(x.stride(next++));
    }
  }
  return layout;
}

TensorMeta infer_strided_slice(const Tensor& x, const IntList& axes, const Shape& starts, const Shape& ends,
                               const IntList& strides) {
  return {slice_shape(x.shape(), axes, starts, ends, strides), x.dtype()};
}

std::optional<Layout> view_strided_slice(const Tensor& x, const IntList& axes, const Shape& starts, const Shape& ends,
                                         const IntList& strides, const Shape& out_shape) {
  return slice_layout(x, axes, starts, ends, strides);
}

TensorMeta infer_select(const Tensor& x, int64_t axis, Dim index) {
  return {select_shape(x.shape(), axis, index), x.dtype()};
}

std::optional<Layout> view_select(const Tensor& x, int64_t axis, Dim index, const Shape& out_shape) {
  return select_layout(x, axis, index);
}

TensorMeta infer_diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  return {diagonal_shape(x.shape(), offset, axis1, axis2), x.dtype()};
}

std::optional<Layout> view_diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2,
                                    const Shape& out_shape) {
  return diagonal_layout(x, offset, axis1, axis2);
}

TensorMeta infer_slice_scatter(const Tensor& x, const Tensor& value, const IntList& axes, const Shape& starts,
                               const Shape& ends, const IntList& strides) {
  return overwritten(x, slice_shape(x.shape(), axes, starts, ends, strides), value);
}

TensorMeta infer_select_scatter(const Tensor& x, const Tensor& value, int64_t axis, Dim index) {
  return overwritten(x, select_shape(x.shape(), axis, index), value);
}

TensorMeta infer_diagonal_scatter(const Tensor& x, const Tensor& value, int64_t offset, int64_t axis1, int64_t axis2) {
  return overwritten(x, diagonal_shape(x.shape(), offset, axis1, axis2), value);
}

TensorMeta infer_concat(const TensorList& x, int64_t axis) {
  check(!x.empty(), "there must be at least one tensor to join.");
  check(x[0].rank() > 0, "0-D tensors cannot be concatenated; use stack.");
  axis = existing_axis(axis, x[0].rank());
  Shape shape = x[0].shape();
  for (size_t i = 1; i < x.size(); ++i) {
    check(x[i].dtype() == x[0].dtype(), "the tensors must have one dtype, but tensor 0 is {} and tensor {} is {}.",
          x[0].dtype(), i, x[i].dtype());
    bool fits = x[i].rank() == x[0].rank();
    for (int64_t k = 0; fits && k < x[i].rank(); ++k) {
      fits = k == axis || may_equal(shape[k], x[i].dim(k));
      shape[k] = k == axis ? shape[k] + x[i].dim(k) : unify(shape[k], x[i].dim(k));
    }
    check(fits, "the shapes may differ only along axis {}, but tensor 0 has {} and tensor {} has {}.", axis,
          x[0].shape(), i, x[i].shape());
  }
  return {std::move(shape), x[0].dtype()};
}

MetaList infer_split(const Tensor& x, const Shape& sections, int64_t axis) {
  axis = existing_axis(axis, x.rank());
  check(!sections.empty(), "there must be at least one section.");
  MetaList parts;
  Dim total = 0;
  for (const Dim section : sections) {
    check(may_be_at_least(section, 0), "a section cannot be negative, but they come to {} for axis {} of the shape {}.",
          sections, axis, x.shape());
    total = total + section;
    parts.push_back({x.shape(), x.dtype()});
    parts.back().shape[axis] = section;
  }
  check(may_equal(total, x.dim(axis)), "the sections {} add up to {}, but axis {} of the shape {} has size {}.",
        sections, total, axis, x.shape(), x.dim(axis));
  return parts;
}

TensorMeta infer_flip(const Tensor& x, const IntList& axis) {
  axis_bits(axis, x.rank());
  return {x.shape(), x.dtype()};
}

TensorMeta infer_roll(const Tensor& x, const Shape& shifts, const IntList& axis) {
  check(shifts.size() == axis.size(), "there must be a shift for each axis, but shifts is {} and axis is {}.", shifts,
        axis);
  for (const int64_t item : axis) existing_axis(item, x.rank());
  return {x.shape(), x.dtype()};
}

TensorMeta infer_pad(const Tensor& x, const Shape& paddings, const Tensor& value) {
  check(std::ssize(paddings) == 2 * x.rank(),
        "there must be two paddings for each axis of the shape {}, but there are {}.", x.shape(), paddings);
  check(may_be_one_element(value), "value must be one number, but its shape is {}.", value.shape());
  Shape shape = x.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = shape[axis] + (paddings[2 * axis] + paddings[2 * axis + 1]);
    check(may_be_at_least(shape[axis], 0), "the paddings {} crop more than axis {} of the shape {} holds.", paddings,
          axis, x.shape());
  }
  return {std::move(shape), x.dtype()};
}

TensorMeta infer_triangle(const Tensor& x, Dim diagonal) {
  check(x.rank() >= 2, "x must have at least 2 dimensions, but its shape is {}.", x.shape());
  return {x.shape(), x.dtype()};
}

}  // namespace sampan::ops

#include "ops/operands.h"
#include "ops/window/rules.h"
#include "sampan/core/windows.h"

namespace sampan::ops {
namespace {

// The layout in which each `ratio` neighbours along the last axis are one element, if they lie so.
std::optional<Layout> merged_layout(const Tensor& x, int64_t ratio, const Shape& merged_shape) {
  if (x.numel() == 0) return Layout{contiguous_strides(merged_shape), 0};
  if (x.stride(-1) != 1 || x.layout().offset % ratio != 0) return std::nullopt;
  Layout layout{{}, x.layout().offset / ratio};
  for (int64_t axis = 0; axis < x.rank() - 1; ++axis) {
    if (x.size(axis) > 1 && x.stride(axis) % ratio != 0) return std::nullopt;
    layout.strides.push_back(x.stride(axis) / ratio);
  }
  if (std::ssize(merged_shape) == x.rank()) layout.strides.push_back(1);
  return layout;
}

Layout scaled_layout(const Tensor& x, int64_t ratio) {
  Layout layout = x.layout();
  layout.offset *= ratio;
  for (int64_t& stride : layout.strides) stride *= ratio;
  return layout;
}

}  // namespace

TensorMeta infer_unfold(const Tensor& x, int64_t axis, Dim size, Dim step) {
  axis = existing_axis(axis, x.rank());
  check(may_be_at_least(size, 0) && may_be_at_least(x.dim(axis), size),
        "size must be between 0 and the size of axis {} of the shape {}, but is {}.", axis, x.shape(), size);
  check(may_be_at_least(step, 1), "step must be positive, but is {}.", step);
  Shape shape = x.shape();
  shape[axis] = (shape[axis] - size) / step + 1;
  shape.push_back(size);
  return {std::move(shape), x.dtype()};
}

std::optional<Layout> view_unfold(const Tensor& x, int64_t axis, Dim size, Dim step, const Shape& out_shape) {
  axis = normalize_axis(axis, x.rank());
  Layout layout = x.layout();
  layout.strides.push_back(x.stride(axis));
  if (out_shape[axis] != 1) layout.strides[axis] *= step.value();
  return layout;
}

TensorMeta infer_as_strided(const Tensor& x, const IntList& shape, const IntList& strides, int64_t offset) {
  check(shape.size() == strides.size(), "shape {} and stride {} must be equally long.", shape, strides);
  TensorMeta meta{to_shape(shape), x.dtype()};
  if (validate_meta(meta) == 0) return meta;
  Dim first = offset;
  Dim last = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dim& end = strides[axis] < 0 ? first : last;
    end = end + Dim(shape[axis] - 1) * strides[axis];
  }
  check(first.value() >= 0 && may_be_at_least(element_count(x.shape()), last + 1),
        "shape {} and stride {} reach from element {} to {}, but the memory holds {}.", shape, strides, first, last,
        element_count(x.shape()));
  return meta;
}

std::optional<Layout> view_as_strided(const Tensor& x, const IntList& shape, const IntList& strides, int64_t offset,
                                      const Shape& out_shape) {
  if (element_count(out_shape) == 0) return Layout{contiguous_strides(out_shape), 0};
  if (!x.is_contiguous()) return std::nullopt;
  Layout layout{strides, x.layout().offset + offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) layout.strides[axis] = 1;  // unchecked, and perhaps too large to multiply
  }
  return layout;
}

TensorMeta infer_view_dtype(const Tensor& x, DType dtype) {
  check(dtype != DType::boolean || x.dtype() == DType::boolean,
        "{} cannot be viewed as bool, whose bytes are only 0 or 1. Use astype.", x.dtype());
  Shape shape = x.shape();
  if (item_size(dtype) != item_size(x.dtype())) {
    check(x.rank() > 0, "a 0-D {} cannot be viewed as {}, which has another size.", x.dtype(), dtype);
    const Dim bytes = shape.back() * item_size(x.dtype());
    shape.back() = bytes / item_size(dtype);
    check(!bytes.known() || bytes.value() % item_size(dtype) == 0, "the rows of {} do not hold a whole number of {}.",
          x.meta(), dtype);
  }
  return {std::move(shape), dtype};
}

std::optional<Layout> view_view_dtype(const Tensor& x, DType dtype, const Shape& out_shape) {
  const int64_t from = item_size(x.dtype());
  const int64_t to = item_size(dtype);
  if (from == to) return x.layout();
  if (from < to) return merged_layout(x, to / from, out_shape);
  if (x.numel() > 0 && x.size(-1) > 1 && x.stride(-1) != 1) return std::nullopt;
  Layout layout = scaled_layout(x, from / to);
  layout.strides.back() = 1;
  return layout;
}

TensorMeta infer_as_real(const Tensor& x) {
  Shape shape = x.shape();
  shape.push_back(2);
  return {std::move(shape), real_dtype(x.dtype())};
}

std::optional<Layout> view_as_real(const Tensor& x, const Shape& out_shape) {
  Layout layout = scaled_layout(x, 2);
  layout.strides.push_back(1);
  return layout;
}

TensorMeta infer_as_complex(const Tensor& x) {
  check(x.rank() > 0 && may_equal(x.dim(-1), 2), "the last axis must have size 2, but the shape is {}.", x.shape());
  return {{x.shape().begin(), x.shape().end() - 1}, complex_dtype(x.dtype())};
}

std::optional<Layout> view_as_complex(const Tensor& x, const Shape& out_shape) {
  return merged_layout(x, 2, out_shape);
}

}  // namespace sampan::ops

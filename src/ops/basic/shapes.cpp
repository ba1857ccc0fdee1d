#include <algorithm>

#include "ops/basic/rules.h"
#include "ops/operands.h"

namespace sampan::ops {

TensorMeta infer_constant(const Tensor& value) { return value.meta(); }

TensorMeta infer_dim_size(const Tensor& x, int64_t axis) {
  check(axis >= 0 && axis < x.rank(), "axis {} is out of range for the shape {}.", axis, x.shape());
  return {{}, DType::int64, true};
}

TensorMeta infer_item(const Tensor& x) {
  check(may_be_one_element(x), "only a tensor of one element is a number, but the shape is {}.", x.shape());
  if (is_inexact(x.dtype())) return {{}, is_complex(x.dtype()) ? DType::complex128 : DType::float64, true};
  return {{}, is_integer(x.dtype()) ? DType::int64 : DType::boolean, true};
}

TensorMeta infer_assign(const Tensor& x) { return x.meta(); }

TensorMeta infer_cast(const Tensor& x, DType dtype) { return {x.shape(), dtype}; }

TensorMeta infer_overwrite(const Tensor& x, const Tensor& value) {
  check(may_broadcast_to(value.shape(), x.shape()), "a value of shape {} cannot be broadcast to the shape {}.",
        value.shape(), x.shape());
  return x.meta();
}

TensorMeta infer_set_value(const Tensor& x, const Tensor& value) {
  check(may_equal(x.shape(), value.shape()), "the value has shape {}, but the tensor has shape {}.", value.shape(),
        x.shape());
  return x.meta();
}

TensorMeta infer_full(const Shape& shape, const Tensor& value, DType dtype) {
  check(may_be_one_element(value), "the fill value must be one element, but its shape is {}.", value.shape());
  return {shape, dtype};
}

TensorMeta infer_expand(const Tensor& x, const Shape& shape) {
  const int64_t added = std::ssize(shape) - x.rank();
  check(added >= 0, "x has shape {}, which has more dimensions than {}.", x.shape(), shape);
  Shape out = shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dim& size = out[axis + added];
    if (size == -1) size = x.dim(axis);
    check(x.dim(axis) == 1 || may_equal(x.dim(axis), size),
          "x has shape {}, and cannot be expanded to {}: only a size of 1 can change.", x.shape(), shape);
  }
  return {out, x.dtype()};
}

TensorMeta infer_reshape(const Tensor& x, const Shape& shape) {
  Shape out = shape;
  Dim* const open = std::find(out.begin(), out.end(), Dim(-1));
  if (open != out.end()) *open = 1;
  for (const Dim dim : out) {
    check(may_be_at_least(dim, 0), "a shape may have one -1 and no other negative size, but {} was given.", shape);
  }
  const Dim count = element_count(x.shape());
  if (open != out.end()) {
    // Sizes on both sides cancel first: that keeps symbols, and settles the -1 of an empty batch.
    Shape from = x.shape();
    Dim rest = 1;
    for (const Dim dim : out) {
      Dim* const twin = dim == 0 || !dim.known() ? std::find(from.begin(), from.end(), dim) : from.end();
      if (twin != from.end()) {
        from.erase(twin);
      } else {
        rest = rest * dim;
      }
    }
    check(rest != 0, "the -1 in {} could be any size, for x of shape {}.", shape, x.shape());
    *open = element_count(from) / rest;
  }
  check(may_equal(element_count(out), count), "x has shape {}, and its {} elements cannot take the shape {}.",
        x.shape(), count, shape);
  return {out, x.dtype()};
}

std::optional<Layout> view_detach(const Tensor& x, const Shape& out_shape) { return x.layout(); }

// Matches runs of old and new axes that hold as many elements; each old run must be evenly spaced in memory.
std::optional<Layout> view_reshape(const Tensor& x, const Shape& shape, const Shape& out_shape) {
  Layout layout{contiguous_strides(out_shape), x.layout().offset};
  if (x.is_contiguous()) return layout;
  int64_t old_axis = x.rank();
  int64_t run_left = 1;
  int64_t stride = 1;
  for (size_t axis = out_shape.size(); axis-- > 0;) {
    const int64_t size = out_shape[axis].value();
    while (run_left % size != 0) {
      if (x.size(--old_axis) == 1) continue;
      if (run_left == 1) stride = x.stride(old_axis);
      if (x.stride(old_axis) != stride * run_left) return std::nullopt;
      run_left *= x.size(old_axis);
    }
    layout.strides[axis] = stride;
    stride *= size;
    run_left /= size;
  }
  return layout;
}

}  // namespace sampan::ops

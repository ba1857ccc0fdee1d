// Each rule finds where a view's elements came from by taking the same view of their positions.

#include "ops/window/gradients.h"

#include <cstdlib>

#include "sampan/ops/basic.h"
#include "sampan/ops/creation.h"
#include "sampan/ops/index.h"
#include "sampan/ops/shape.h"
#include "sampan/ops/window.h"

namespace sampan::ops {
namespace {

Tensor positions(Dim count) { return arange(0, count, 1, DType::int64); }

// With the last axis moved to follow `axis`, as indexing that axis with a matrix would have it.
Tensor windows_in_place(const Tensor& windows, int64_t axis) {
  IntList perm;
  for (int64_t i = 0; i < windows.rank() - 1; ++i) {
    perm.push_back(i);
    if (i == axis) perm.push_back(windows.rank() - 1);
  }
  return transpose(windows, perm);
}

// False if each axis steps over all that the axes with shorter steps can reach.
bool may_overlap(const IntList& shape, const IntList& strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t reach = 0;
    for (size_t other = 0; other < shape.size() && shape[axis] > 1; ++other) {
      const bool is_shorter = other != axis && shape[other] > 1 && std::abs(strides[other]) <= std::abs(strides[axis]);
      if (is_shorter) reach += (shape[other] - 1) * std::abs(strides[other]);
    }
    if (shape[axis] > 1 && std::abs(strides[axis]) <= reach) return true;
  }
  return false;
}

void check_distinct(bool distinct) {
  check(distinct, ErrorKind::untraceable,
        "neither gradients nor a graph can follow a write to a view whose elements overlap. Write to a clone().");
}

}  // namespace

Tensor unfold_gradient(const Tensor& grad, const Shape& x_shape, int64_t axis, Dim size, Dim step) {
  axis = normalize_axis(axis, std::ssize(x_shape));
  return index_sum(windows_in_place(grad, axis), {unfold(positions(x_shape[axis]), 0, size, step)}, axis, x_shape);
}

Tensor write_windows(const Tensor& x, const Tensor& value, int64_t axis, Dim size, Dim step) {
  check_distinct(size == step || (size.known() && step.known() && size.value() <= step.value()));
  axis = normalize_axis(axis, x.rank());
  return index_put(x, {unfold(positions(x.dim(axis)), 0, size, step)}, windows_in_place(value, axis), false, axis);
}

Tensor as_strided_gradient(const Tensor& grad, const Shape& x_shape, const IntList& shape, const IntList& strides,
                           int64_t offset) {
  const Dim count = element_count(x_shape);
  return reshape(index_sum(grad, {as_strided(positions(count), shape, strides, offset)}, 0, {count}), x_shape);
}

Tensor write_strided(const Tensor& x, const Tensor& value, const IntList& shape, const IntList& strides,
                     int64_t offset) {
  check_distinct(element_count(value.shape()) == 0 || !may_overlap(shape, strides));
  const Dim count = element_count(x.shape());
  const Tensor places = as_strided(positions(count), shape, strides, offset);
  return reshape(index_put(reshape(x, {count}), {places}, value, false, 0), x.shape());
}

}  // namespace sampan::ops

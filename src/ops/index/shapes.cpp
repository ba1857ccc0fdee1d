#include "ops/index/rules.h"
#include "ops/operands.h"
#include "sampan/core/windows.h"

namespace sampan::ops {
namespace {

void check_index_dtype(const Tensor& index, ErrorKind kind = ErrorKind::invalid_argument) {
  check(index.dtype() == DType::int64 || index.dtype() == DType::int32, kind,
        "an index must be int32 or int64, but this one is {}.", index.meta());
}

void check_broadcasts_to(const Tensor& value, const Shape& shape) {
  check(may_broadcast_to(value.shape(), shape),
        "a value of shape {} cannot be broadcast to the shape {} that the indices select.", value.shape(), shape);
}

void check_update(const Tensor& x, const Tensor& value, const Shape& shape,
                  ErrorKind kind = ErrorKind::invalid_argument) {
  check(value.dtype() == x.dtype(), "the values must have the dtype of x, {}, but are {}.", x.dtype(), value.dtype());
  check(may_equal(value.shape(), shape), kind, "the index selects the shape {} from {}, but the values have shape {}.",
        shape, x.shape(), value.shape());
}

// `shape` with `count` axes from `axis` replaced by `picks`.
Shape spliced(const Shape& shape, int64_t axis, int64_t count, const Shape& picks) {
  Shape result(shape.begin(), shape.begin() + axis);
  result.append(picks.begin(), picks.end());
  result.append(shape.begin() + axis + count, shape.end());
  return result;
}

Shape selected_shape(const Shape& shape, const TensorList& indices, int64_t axis) {
  axis = existing_axis(axis, std::ssize(shape), ErrorKind::out_of_range);
  check(!indices.empty() && axis + std::ssize(indices) <= std::ssize(shape), ErrorKind::out_of_range,
        "{} indices from axis {} do not fit the shape {}.", indices.size(), axis, shape);
  Shape picks;
  for (const Tensor& index : indices) {
    check_index_dtype(index);
    picks = broadcast_shapes(picks, index.shape());
  }
  // No kernel would see these indices where the result is empty.
  const Dim count = element_count(picks);
  for (int64_t i = axis; i < axis + std::ssize(indices); ++i) {
    check(shape[i] != 0 || may_equal(count, 0), ErrorKind::out_of_range,
          "every index is out of range for axis {} of the shape {}.", i, shape);
  }
  return spliced(shape, axis, std::ssize(indices), picks);
}

Shape selected_by_points(const Tensor& x, const Tensor& index) {
  check_index_dtype(index);
  check(index.rank() > 0 && index.dim(-1).known() && index.size(-1) <= x.rank(),
        "the last axis of index holds a position in x, so its size must be fixed and at most {}, but the shapes of "
        "index and x are {} and {}.",
        x.rank(), index.shape(), x.shape());
  return spliced(x.shape(), 0, index.size(-1), Shape(index.shape().begin(), index.shape().end() - 1));
}

void check_along_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  check_index_dtype(indices);
  check(indices.rank() == x.rank(), "indices must have as many dimensions as x, but their shapes are {} and {}.",
        indices.shape(), x.shape());
  axis = normalize_axis(axis, x.rank());
  for (int64_t i = 0; i < x.rank(); ++i) {
    check(i == axis || may_be_at_least(x.dim(i), indices.dim(i)), ErrorKind::precondition,
          "indices may be larger than x only along axis {}, but their shapes are {} and {}.", axis, indices.shape(),
          x.shape());
  }
}

}  // namespace

TensorMeta infer_index_get(const Tensor& x, const TensorList& indices, int64_t axis) {
  return {selected_shape(x.shape(), indices, axis), x.dtype()};
}

TensorMeta infer_index_sum(const Tensor& value, const TensorList& indices, int64_t axis, const Shape& shape) {
  check_broadcasts_to(value, selected_shape(shape, indices, axis));
  return {shape, value.dtype()};
}

TensorMeta infer_index_put(const Tensor& x, const TensorList& indices, const Tensor& value, bool accumulate,
                           int64_t axis) {
  check_broadcasts_to(value, selected_shape(x.shape(), indices, axis));
  return {x.shape(), x.dtype()};
}

TensorMeta infer_gather(const Tensor& x, const Tensor& index, int64_t axis) {
  check(index.rank() <= 1, "index must be 0-D or 1-D, but its shape is {}.", index.shape());
  return {selected_shape(x.shape(), {index}, axis), x.dtype()};
}

TensorMeta infer_index_add(const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value) {
  check_update(x, value, infer_gather(x, index, axis).shape, ErrorKind::precondition);
  return {x.shape(), x.dtype()};
}

TensorMeta infer_scatter(const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite) {
  check_update(x, updates, infer_gather(x, index, 0).shape);
  return {x.shape(), x.dtype()};
}

TensorMeta infer_gather_nd(const Tensor& x, const Tensor& index) { return {selected_by_points(x, index), x.dtype()}; }

TensorMeta infer_scatter_nd_add(const Tensor& x, const Tensor& index, const Tensor& updates) {
  check_update(x, updates, selected_by_points(x, index));
  return {x.shape(), x.dtype()};
}

TensorMeta infer_take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  check_along_axis(x, indices, axis);
  return {indices.shape(), x.dtype()};
}

TensorMeta infer_put_along_axis(const Tensor& x, const Tensor& indices, const Tensor& values, int64_t axis,
                                bool accumulate) {
  check_along_axis(x, indices, axis);
  check_broadcasts_to(values, indices.shape());
  return {x.shape(), x.dtype()};
}

TensorMeta infer_reduce_along_axis(const Tensor& x, const Tensor& indices, const Tensor& values, int64_t axis,
                                   const std::string& reduce) {
  check(reduce == "multiply" || reduce == "amin" || reduce == "amax",
        "reduce must be 'multiply', 'amin' or 'amax', but is '{}'.", reduce);
  check_along_axis(x, indices, axis);
  check_update(x, values, indices.shape());
  return {x.shape(), x.dtype()};
}

TensorMeta infer_embedding(const Tensor& x, const Tensor& weight, int64_t padding_idx, bool scale_grad_by_freq) {
  check_index_dtype(x, ErrorKind::unimplemented);
  check(weight.rank() == 2, "weight must be 2-D, but its shape is {}.", weight.shape());
  check(padding_idx >= -1 && may_be_at_least(weight.dim(0) - 1, padding_idx),
        "padding_idx {} is out of range for a weight of shape {}.", padding_idx, weight.shape());
  return {spliced(weight.shape(), 0, 1, x.shape()), weight.dtype()};
}

TensorMeta infer_one_hot(const Tensor& x, Dim num_classes) {
  check(may_be_at_least(num_classes, 1), "num_classes must be positive, but is {}.", num_classes);
  return {spliced(x.shape(), x.rank(), 0, {num_classes}), DType::float32};
}

TensorMeta infer_nonzero(const Tensor& x) {
  check(x.rank() > 0, "x must have at least one dimension, but it is 0-D.");
  return {{Dim::unknown(), x.rank()}, DType::int64};
}

TensorMeta infer_mask_indices(const Tensor& mask, const Shape& shape) {
  check(may_equal(mask.shape(), shape), ErrorKind::out_of_range, "a mask of shape {} cannot index axes of sizes {}.",
        mask.shape(), shape);
  return {{mask.rank(), Dim::unknown()}, DType::int64};
}

TensorMeta infer_repeat_indices(const Tensor& repeats, Dim size) {
  check(is_integer(repeats.dtype()) && may_equal(repeats.shape(), {size}),
        "repeats must hold an integer for each of {} elements, but is {}.", size, repeats.meta());
  return {{Dim::unknown()}, DType::int64};
}

MetaList infer_sort(const Tensor& x, int64_t axis, bool descending) {
  normalize_axis(axis, x.rank());
  return {{x.shape(), x.dtype()}, {x.shape(), DType::int64}};
}

MetaList infer_topk(const Tensor& x, Dim k, int64_t axis, bool largest) {
  axis = normalize_axis(axis, x.rank());
  const Dim size = x.rank() == 0 ? 1 : x.dim(axis);
  check(may_be_at_least(k, minimum(size, 1)) && may_be_at_least(size, k),
        "k must be from 1 to {}, the size of axis {} in the shape {}, but is {}.", size, axis, x.shape(), k);
  Shape shape = x.shape();
  if (x.rank() > 0) shape[axis] = k;
  return {{shape, x.dtype()}, {shape, DType::int64}};
}

TensorMeta infer_pad_indices(Dim size, Dim before, Dim after, const std::string& mode) {
  check(mode == "reflect" || mode == "replicate" || mode == "circular",
        "mode must be 'reflect', 'replicate' or 'circular', but is '{}'.", mode);
  const Dim length = size + (before + after);
  check(may_be_at_least(length, 0), "the paddings {} and {} crop more than an axis of size {} holds.", before, after,
        size);
  check(may_be_at_least(size, minimum(length, 1)), "an axis of size {} has nothing to pad with.", size);
  check(mode != "reflect" || may_be_at_least(maximum(size - 1, 0), maximum(before, after)),
        "to reflect, the paddings must be less than the size {} of their axis, but are {} and {}.", size, before,
        after);
  return {{length}, DType::int64};
}

}  // namespace sampan::ops

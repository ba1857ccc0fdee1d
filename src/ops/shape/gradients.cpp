#include "ops/shape/gradients.h"

#include "sampan/core/windows.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/shape.h"

namespace sampan::ops {

IntList inverse_permutation(const IntList& perm) {
  IntList inverse(perm.size());
  for (int64_t i = 0; i < std::ssize(perm); ++i) inverse[normalize_axis(perm[i], std::ssize(perm))] = i;
  return inverse;
}

Shape negated(const Shape& values) {
  Shape result;
  for (const Dim value : values) result.push_back(0 - value);
  return result;
}

Shape sizes_along(const TensorList& tensors, int64_t axis) {
  Shape sizes;
  for (const Tensor& tensor : tensors) sizes.push_back(tensor.dim(axis));
  return sizes;
}

Tensor with_shape(const Tensor& x, const Shape& shape) { return x.shape() == shape ? x : reshape(x, shape); }

// Where it can, this pads: that writes each element once, and a scatter into zeros writes it twice.
Tensor slice_gradient(const Tensor& out_grad, const Shape& shape, const IntList& axes, const Shape& starts,
                      const Shape& ends, const IntList& strides) {
  Shape paddings(2 * shape.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (strides[i] != 1) return slice_scatter(zeros({shape, out_grad.dtype()}), out_grad, axes, starts, ends, strides);
    const int64_t axis = normalize_axis(axes[i], std::ssize(shape));
    const auto [first, length] = resolve_slice(shape[axis], starts[i], ends[i], 1);
    paddings[2 * axis] = first;
    paddings[2 * axis + 1] = shape[axis] - first - length;
  }
  return with_shape(pad(out_grad, paddings, Tensor::number(0)), shape);
}

Tensor select_gradient(const Tensor& out_grad, const Shape& shape, int64_t axis, Dim index) {
  axis = normalize_axis(axis, std::ssize(shape));
  Shape paddings(2 * shape.size());
  paddings[2 * axis] = wrap_index(index, shape[axis]);
  paddings[2 * axis + 1] = shape[axis] - paddings[2 * axis] - 1;
  return with_shape(pad(unsqueeze(out_grad, {axis}), paddings, Tensor::number(0)), shape);
}

Tensor split_gradient(const TensorList& out_grad, const TensorMeta& x, const Shape& sections, int64_t axis) {
  TensorMeta part = x;
  TensorList parts;
  for (size_t i = 0; i < sections.size(); ++i) {
    part.shape[normalize_axis(axis, x.rank())] = sections[i];
    parts.push_back(or_zeros(out_grad[i], part));
  }
  return with_shape(concat(parts, axis), x.shape);
}

}  // namespace sampan::ops

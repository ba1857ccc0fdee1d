#include "kernels/selection.h"

#include "sampan/core/windows.h"

namespace sampan {

Selection unfilled_selection(const Tensor& x, const TensorList& indices, int64_t axis, Shape picks, Device device) {
  const int64_t after = axis + std::ssize(indices);
  for (const Tensor& index : indices) picks = broadcast_shapes(picks, index.shape());
  Selection selection;
  for (int64_t i = 0; i < axis; ++i) selection.outer *= x.size(i);
  for (int64_t i = after; i < x.rank(); ++i) selection.inner *= x.size(i);
  selection.shape.append(x.shape().begin(), x.shape().begin() + axis);
  selection.shape.append(picks.begin(), picks.end());
  selection.shape.append(x.shape().begin() + after, x.shape().end());
  selection.rows = Tensor::empty(std::move(picks), DType::int64, device);
  return selection;
}

TensorList coordinates_of_points(const Tensor& index) {
  const Shape points(index.shape().begin(), index.shape().end() - 1);
  TensorList coordinates;
  for (int64_t i = 0; i < index.size(-1); ++i) coordinates.push_back(index.alias(points, select_layout(index, -1, i)));
  return coordinates;
}

Combine combine_named(std::string_view reduce) {
  return reduce == "multiply" ? Combine::multiply : (reduce == "amin" ? Combine::minimum : Combine::maximum);
}

}  // namespace sampan

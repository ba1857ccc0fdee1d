#include "kernels/selection.h"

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

}  // namespace sampan

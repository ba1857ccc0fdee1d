#include <algorithm>

#include "ops/shape/rules.h"
#include "sampan/core/windows.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/shape.h"

namespace sampan::ops {

Tensor composite_flatten(const Tensor& x, int64_t start_axis, int64_t stop_axis) {
  const int64_t first = normalize_axis(start_axis, x.rank());
  const int64_t last = normalize_axis(stop_axis, x.rank());
  check(first <= last, "start_axis {} comes after stop_axis {} in the shape {}.", start_axis, stop_axis, x.shape());
  if (x.rank() == 0) return unsqueeze(x, {0});
  const Dim* sizes = x.shape().begin();
  Shape shape(sizes, sizes + first);
  shape.push_back(element_count(Shape(sizes + first, sizes + last + 1)));
  shape.append(sizes + last + 1, x.shape().end());
  return reshape(x, shape);
}

Tensor composite_stack(const TensorList& x, int64_t axis) {
  check(!x.empty(), "there must be at least one tensor to stack.");
  axis = existing_axis(axis, x[0].rank() + 1);
  TensorList layers;
  for (const Tensor& item : x) {
    check(item.dtype() == x[0].dtype() && may_equal(item.shape(), x[0].shape()),
          "the tensors must have one dtype and shape, but tensor 0 is {} and tensor {} is {}.", x[0].meta(),
          layers.size(), item.meta());
    layers.push_back(unsqueeze(item, {axis}));
  }
  return concat(layers, axis);
}

Tensor composite_tile(const Tensor& x, const Shape& repeat_times) {
  // Each repeated axis gets a new one before it, which is expanded and then merged into it.
  Shape apart;
  Shape expanded;
  Shape merged;
  for (int64_t back = std::max<int64_t>(x.rank(), std::ssize(repeat_times)); back > 0; --back) {
    const Dim size = back <= x.rank() ? x.dim(-back) : 1;
    const Dim times = back <= std::ssize(repeat_times) ? repeat_times[repeat_times.size() - back] : 1;
    check(may_be_at_least(times, 0), "repeat_times cannot be negative, but is {}.", repeat_times);
    if (times != 1) {
      apart.push_back(1);
      expanded.push_back(times);
    }
    apart.push_back(size);
    expanded.push_back(size);
    merged.push_back(size * times);
  }
  return reshape(expand(reshape(x, apart), expanded), merged);
}

TensorList composite_broadcast_tensors(const TensorList& x, const IntList& keep) {
  Shape common;
  for (const Tensor& item : x) {
    check(keep.empty() || item.rank() == x[0].rank(), "the shapes {} and {} must have as many dimensions.",
          x[0].shape(), item.shape());
    Shape shape = item.shape();
    for (const int64_t axis : keep) shape[existing_axis(axis, item.rank())] = 1;
    common = broadcast_shapes(common, shape);
  }
  TensorList results;
  for (const Tensor& item : x) {
    for (const int64_t axis : keep) common[existing_axis(axis, item.rank())] = item.dim(axis);
    results.push_back(item.shape() == common ? item : expand(item, common));
  }
  return results;
}

}  // namespace sampan::ops

#include "ops/eager_strides.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "kernels/transfer.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"

namespace sampan::ops {
namespace {

// Beyond both, a copy has narrower gaps. Or else each column of a matrix would take the memory of the whole.
constexpr int64_t kMostSpread = 4;
constexpr int64_t kSmallExtent = 4096;

// The tensor, if it is a view, and each of its ancestors that is one.
TensorList views_up_from(const Tensor& tensor) {
  TensorList views;
  for (const Tensor* link = &tensor; link->impl().view; link = &link->impl().view->parent->tensor) {
    views.push_back(*link);
  }
  return views;
}

// Whether it would show if a gradient went past this view, straight to its root.
bool is_gradient_watched(const Tensor& view) {
  if (!requires_grad(view)) return false;
  const TensorImpl& impl = view.impl();
  return &impl.tracer->block_of(view) != &impl.tracer->block() || !impl.edge.node || !impl.edge.node->hooks.empty();
}

// How many elements lie between the first and the last, and at them.
int64_t extent_of(const Tensor& tensor, const IntList& strides) {
  int64_t extent = 1;
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) extent += std::abs((tensor.size(axis) - 1) * strides[axis]);
  return extent;
}

// Strides in the same order, and with gaps in the same places, so that the same reshapes are views.
IntList with_narrow_gaps(const Tensor& tensor) {
  IntList axes(tensor.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](int64_t axis) { return std::abs(tensor.stride(axis)); });
  IntList strides(axes.size(), 1);
  int64_t given = 1;  // the stride that leaves no gap
  int64_t narrow = 1;
  for (const int64_t axis : axes) {
    if (tensor.size(axis) == 1) continue;
    const int64_t stride = tensor.stride(axis);
    if (std::abs(stride) != given) ++narrow;
    strides[axis] = stride < 0 ? -narrow : narrow;
    given = std::abs(stride) * tensor.size(axis);
    narrow *= tensor.size(axis);
  }
  return strides;
}

}  // namespace

Tensor laid_out_as_root(const Tensor& root, const Tensor& value) {
  if (!root.is_contiguous() || value.is_contiguous()) return value;
  // Every other write-back keeps the order of the elements.
  const auto transposes = [](const Tensor& view) { return view.impl().view->op->name == "transpose"; };
  if (std::ranges::none_of(views_up_from(value), transposes)) return value;
  const GradMode on(true);
  return assign(value);
}

Tensor laid_out_as_view(const Tensor& tensor) {
  if (!tensor.is_traced() || tensor.impl().tracer->hand_built) return tensor;
  const TensorList views = views_up_from(tensor);
  if (std::ranges::all_of(views, &Tensor::is_contiguous)) return tensor;
  if (std::ranges::all_of(views, [](const Tensor& view) { return view.impl().generation == 0; })) return tensor;
  if (std::ranges::any_of(views, is_gradient_watched)) return tensor;
  const GradMode on(true);
  Tensor again = root_of(tensor);
  for (size_t i = views.size(); i-- > 0;) again = repeat_view(*views[i].impl().view, again);
  if (!requires_grad(tensor)) return requires_grad(again) ? detach(again) : again;
  return requires_grad(again) ? again : tensor;
}

Tensor copy_with_strides(const Tensor& tensor) {
  Layout layout{tensor.strides()};
  if (extent_of(tensor, layout.strides) > std::max(kMostSpread * tensor.numel(), kSmallExtent)) {
    layout.strides = with_narrow_gaps(tensor);
  }
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    layout.offset -= std::min<int64_t>((tensor.size(axis) - 1) * layout.strides[axis], 0);
  }
  const int64_t extent = extent_of(tensor, layout.strides);
  const Tensor memory = Tensor::empty(TensorMeta{{extent}, tensor.dtype()}, tensor.device());
  Tensor copy = memory.alias(tensor.shape(), std::move(layout));
  copy_anywhere(tensor, copy);
  return copy;
}

Tensor assign_with_strides(const Tensor& tensor) {
  if (tensor.is_contiguous() || (tensor.is_traced() && !tensor.impl().view)) return assign(tensor);
  const bool is_recorded = grad_enabled() && requires_grad(tensor);
  // A graph's values never change, so there a new tensor needs no new memory.
  Tensor copy = !tensor.is_traced() ? copy_with_strides(tensor) : snapshot(is_recorded ? tensor : detach(tensor));
  if (!is_recorded) return copy;
  // A view that changes nothing gives the copy a place of its own on the tape.
  copy.impl().edge = reshape(tensor, tensor.shape()).impl().edge;
  copy.impl().stop_gradient = false;
  return copy;
}

}  // namespace sampan::ops

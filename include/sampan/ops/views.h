#pragma once

// Views and writes. A view remembers the operator that made it from its parent. A write gives the tensor, and by each
// view's write-back its ancestors, a new value and a new place on the tape; other views follow when they are next used.
// So gradients and graphs see writes as pure operators, by one mechanism.

#include <memory>
#include <vector>

#include "sampan/ops/operator.h"

namespace sampan {

struct ViewBase {
  Tensor tensor;
};

struct ViewOrigin {
  ~ViewOrigin();

  std::shared_ptr<ViewBase> parent;
  const ops::Operator* op = nullptr;
  std::vector<ops::Argument> arguments;  // the first, which is the parent, is left empty
  uint64_t parent_generation = 0;
  uint64_t checked_at = 0;  // the count of writes at which the view was last known to be current
  // In a graph with symbolic sizes, a reshape of a strided tensor is a view for some sizes and a copy for others.
  bool uncertain = false;
};

namespace ops {

std::shared_ptr<ViewBase> view_base(const Tensor& tensor);
void link_view(const Operator& op, std::span<const Argument> arguments, const Tensor& view, bool uncertain = false);
// Whether a size among the arguments is not known.
bool has_symbols(std::span<const Argument> arguments);
// Makes the same view of another parent.
Tensor repeat_view(const ViewOrigin& origin, const Tensor& parent);
const Tensor& root_of(const Tensor& tensor);

// The tensor as operators must see it now: under a tracer its stand-in, and for a view, after the latest writes.
Tensor current(const Tensor& tensor);

// Gives `target` the value `value`, which has its shape and dtype and is nobody else's.
void write(const Tensor& target, const Tensor& value, bool visible_to_autograd);
// Null, unless gradients are on and `target` is, or is a view of, a leaf that needs them.
const Tensor* leaf_against_write(const Tensor& target);
// Raises if there is one.
void check_writable(const Tensor& target);
// Makes `target` the tensor that `replacement` is, whatever its shape or dtype. Earlier views keep the old one.
void rebind(const Tensor& target, const Tensor& replacement);

[[noreturn]] void fail_lost_value();

void set_stop_gradient(const Tensor& tensor, bool stop);

}  // namespace ops
}  // namespace sampan

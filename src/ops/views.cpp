#include "sampan/ops/views.h"

#include <algorithm>

#include "kernels/transfer.h"
#include "ops/eager_strides.h"
#include "ops/tracing/value_origin.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/dispatch.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"

namespace sampan {

ViewOrigin::~ViewOrigin() {
  if (parent.use_count() == 1 && parent->tensor.impl().view) ops::release_flat(std::move(parent));
}

namespace ops {
namespace {

const Tensor& parent_of(const Tensor& view) { return view.impl().view->parent->tensor; }

uint64_t write_stamp(const Tensor& tensor) {
  return tensor.is_traced() ? tensor.impl().tracer->write_count() : tensor.storage()->version();
}

void mark_current(const Tensor& view) {
  view.impl().view->parent_generation = parent_of(view).impl().generation;
  view.impl().view->checked_at = write_stamp(view);
}

void adopt(const Tensor& tensor, const Tensor& source) {
  TensorImpl& impl = tensor.impl();
  if (tensor.is_traced()) impl.tracer->note_change(tensor);
  if (tensor.is_list()) impl.meta = source.meta();
  impl.value = source.impl().value;
  if (source.impl().edge.node) {
    impl.edge = source.impl().edge;
    impl.stop_gradient = false;
  }
  ++impl.generation;
}

// The value of `data`, in the place that `old` has on the tape.
Tensor keeping_history(const Tensor& old, const Tensor& data) {
  if (!requires_grad(old)) return data;
  const GradMode on(true);
  Tensor linked = snapshot(old);
  linked.impl().edge = gradient_edge(old);
  linked.impl().stop_gradient = false;
  // The operator is for the graph's sake; this trace's own tape goes on from the same edge.
  Tensor result = snapshot(set_value(linked, data));
  result.impl().edge = gradient_edge(linked);
  return result;
}

void refresh(const Tensor& view) {
  SmallVector<const Tensor*, 4> unchecked;
  for (const Tensor* link = &view; link->impl().view && link->impl().view->checked_at != write_stamp(*link);
       link = &parent_of(*link)) {
    unchecked.push_back(link);
  }
  const GradMode on(true);
  for (; !unchecked.empty(); unchecked.pop_back()) {
    const Tensor& stale = *unchecked.back();
    const ViewOrigin& origin = *stale.impl().view;
    if (origin.parent_generation != parent_of(stale).impl().generation) {
      if (origin.uncertain) fail_lost_value();
      const Tensor fresh = repeat_view(origin, parent_of(stale));
      const bool stopped = stale.impl().stop_gradient && stale.impl().edge.node;
      adopt(stale, contains(origin.op->differentiable, 0) ? fresh : keeping_history(stale, fresh));
      if (stopped) stale.impl().stop_gradient = true;
    }
    mark_current(stale);
  }
}

std::vector<Argument> arguments_on(const ViewOrigin& origin, const Tensor& parent) {
  std::vector<Argument> arguments = origin.arguments;
  arguments[0] = parent;
  return arguments;
}

// A write through an uncertain view harms nothing as long as the parent is never read again.
void cut_uncertain_link(const Tensor& view) {
  view.impl().tracer->lose_aliases(root_of(view));
  view.impl().tracer->lose(root_of(view));
  view.impl().view.reset();
}

class ZeroGradient final : public GradHook {
 public:
  Tensor operator()(const Tensor& grad) override { return zeros(grad.meta()); }
};

// In a hand-built program, `stop_gradient` on a result also holds for the uses that it has had.
void stop_earlier_uses(const GradEdge& edge, bool stop) {
  static const auto zero = std::make_shared<ZeroGradient>();
  std::erase_if(edge.node->hooks,
                [&](const GradNode::Hook& hook) { return hook.slot == edge.slot && hook.call == zero; });
  if (stop) edge.node->hooks.push_back({edge.slot, zero});
}

}  // namespace

void fail_lost_value() {
  fail(ErrorKind::untraceable,
       "two tensors share memory in some runs only, as after a branch, a loop, or a reshape of a strided tensor with "
       "unknown sizes, so a graph cannot follow a write to one into the other. Write to a clone() instead.");
}

std::shared_ptr<ViewBase> view_base(const Tensor& tensor) {
  std::shared_ptr<ViewBase> base = tensor.impl().base.lock();
  if (!base) tensor.impl().base = base = std::make_shared<ViewBase>(ViewBase{tensor});
  return base;
}

void link_view(const Operator& op, std::span<const Argument> arguments, const Tensor& view, bool uncertain) {
  auto origin = std::make_shared<ViewOrigin>();
  origin->parent = view_base(as<Tensor>(arguments[0]));
  origin->op = &op;
  origin->arguments.assign(arguments.begin(), arguments.end());
  origin->arguments[0] = Tensor();
  origin->uncertain = uncertain;
  view.impl().view = std::move(origin);
  mark_current(view);
}

bool has_symbols(std::span<const Argument> arguments) {
  return std::any_of(arguments.begin(), arguments.end(), [](const Argument& argument) {
    const auto* dim = std::get_if<Dim>(&argument);
    const auto* dims = std::get_if<Shape>(&argument);
    return (dim != nullptr && !dim->known()) || (dims != nullptr && !is_known(*dims));
  });
}

Tensor repeat_view(const ViewOrigin& origin, const Tensor& parent) {
  std::vector<Argument> arguments = arguments_on(origin, parent);
  return dispatch_one(*origin.op, arguments);
}

const Tensor& root_of(const Tensor& tensor) {
  const Tensor* root = &tensor;
  while (root->impl().view) root = &parent_of(*root);
  return *root;
}

Tensor current(const Tensor& tensor) {
  Tracer* tracer = Tracer::active();
  if (tensor.is_traced()) {
    if (tensor.impl().tracer.get() != tracer) fail_foreign_value(tensor);
    if (tensor.impl().value == Tracer::kLostValue) fail_lost_value();
    if (tensor.impl().view) refresh(tensor);
    return tracer->visible(tensor);
  } else if (tracer != nullptr && !tensor.is_weak()) {
    return current(tracer->stand_in(tensor));
  }
  if (tensor.impl().view) refresh(tensor);
  return tensor;
}

const Tensor* leaf_against_write(const Tensor& target) {
  // A hand-built program has no `.grad` to lose its meaning, and assigning is how it updates a parameter.
  if (!grad_enabled() || (target.is_traced() && target.impl().tracer->hand_built)) return nullptr;
  for (const Tensor* link = &target;; link = &parent_of(*link)) {
    if (requires_grad(*link) && is_leaf(*link)) {
      // Nobody can ask for the gradient of a leaf that the host has let go of.
      const LeafNode::Outside outside = leaf_node(*link).outside;
      const bool is_forgotten =
          link != &target && link->impl().binding == nullptr && outside == LeafNode::Outside::none;
      if (!is_forgotten && outside != LeafNode::Outside::result) return link;
    }
    if (!link->impl().view || !contains(link->impl().view->op->differentiable, 0)) return nullptr;
  }
}

void check_writable(const Tensor& target) {
  check(!target.is_weak(), ErrorKind::type, "a number cannot be written in place.");
  if (const Tensor* leaf = leaf_against_write(target)) {
    fail(ErrorKind::invalid_argument,
         "a leaf tensor with stop_gradient=False, or a view of one, can't use inplace strategy: its gradient would "
         "lose its meaning. This one is {}. Write under no_grad(), or to a clone.",
         leaf->meta());
  }
}

void write(const Tensor& target, const Tensor& value, bool visible_to_autograd) {
  TensorList tensors{target};
  TensorList values{value};
  if (target.is_traced() || requires_grad(value)) {
    bool tracked = grad_enabled();
    while (true) {
      const Tensor link = tensors.back();
      const Tensor written = values.back();
      if (!tracked) values.back() = keeping_history(link, written);
      if (link.impl().view && link.impl().view->uncertain) cut_uncertain_link(link);
      if (!link.impl().view) break;
      const ViewOrigin& origin = *link.impl().view;
      tracked = tracked && contains(origin.op->differentiable, 0);
      const GradMode mode(tracked);
      tensors.push_back(parent_of(link));
      values.push_back(origin.op->write_back(arguments_on(origin, parent_of(link)).data(), written));
    }
  }
  if (target.is_traced()) {
    values.back() = laid_out_as_root(tensors.back(), values.back());
    target.impl().tracer->note_write();
    if (!target.is_list()) target.impl().tracer->lose_aliases(tensors.back());
  } else {
    target.storage()->note_write(visible_to_autograd);
    copy_anywhere(value, target);
    if (!requires_grad(value)) return;
  }
  for (size_t i = tensors.size(); i-- > 0;) {
    adopt(tensors[i], values[i]);
    if (tensors[i].impl().view) mark_current(tensors[i]);
  }
}

void rebind(const Tensor& target, const Tensor& replacement) {
  const Tensor tensor = current(target);
  check(!tensor.is_traced() || &tensor.impl().tracer->block_of(tensor) == &tensor.impl().tracer->block(),
        ErrorKind::untraceable, "a branch or a loop cannot change the shape or dtype of an outer tensor in place.");
  TensorImpl fresh = current(replacement).impl();
  TensorImpl& impl = tensor.impl();
  fresh.binding = impl.binding;
  fresh.base.reset();
  const Tensor earlier(std::make_shared<TensorImpl>(std::exchange(impl, std::move(fresh))));
  earlier.impl().binding = nullptr;
  if (const std::shared_ptr<ViewBase> base = earlier.impl().base.lock()) base->tensor = earlier;
}

void set_stop_gradient(const Tensor& tensor, bool stop) {
  Tracer* tracer = Tracer::active();
  if (tracer != nullptr && tracer->hand_built && !tensor.is_traced()) {
    // A hand-built program is made once, so the change holds outside it too.
    const Tracer::Scope eager(nullptr);
    set_stop_gradient(tensor, stop);
  }
  const Tensor seen = tensor.is_traced() && tracer == nullptr ? tensor : current(tensor);
  TensorImpl& impl = seen.impl();
  if (impl.stop_gradient == stop) return;
  if (!seen.is_traced()) {
    // A view that becomes a leaf has a gradient of its own from here on.
    if (!stop && !impl.edge.node) impl.view.reset();
  } else {
    check(impl.tracer->hand_built || &impl.tracer->block_of(seen) == &impl.tracer->block(), ErrorKind::untraceable,
          "a branch or a loop cannot change stop_gradient of an outer tensor. Use detach() instead.");
    if (impl.tracer->hand_built && !is_leaf(seen)) stop_earlier_uses(impl.edge, stop);
    if (stop && !impl.edge.node) leaf_node(seen);  // an edge with `stop_gradient` tells the tracer to detach it
  }
  impl.stop_gradient = stop;
}

}  // namespace ops
}  // namespace sampan

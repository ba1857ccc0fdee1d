#include "sampan/ops/tape.h"

#include <atomic>

#include "sampan/core/placement.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/tracer.h"

namespace sampan {
namespace {

std::atomic<uint64_t> next_sequence{0};
thread_local ops::TensorPacker tensor_packer = nullptr;

bool is_unshared(const Tensor& tensor) {
  return tensor.use_count() == 1 && tensor.storage().use_count() == 1 && !tensor.storage()->is_foreign();
}

}  // namespace

GradNode::GradNode() : sequence(next_sequence.fetch_add(1, std::memory_order_relaxed)) {}

GradNode::~GradNode() {
  for (GradEdge& input : inputs) {
    if (input.node.use_count() == 1) ops::release_flat(std::move(input.node));
  }
}

void LeafNode::accumulate(Tensor grad) {
  if (grad_.defined()) {
    ops::add_(grad_, grad);
    return;
  }
  grad.impl().view.reset();
  const bool is_whole = grad.is_contiguous() && grad.storage()->bytes() == static_cast<size_t>(grad.nbytes());
  set_grad(is_unshared(grad) && is_whole && !grad.impl().edge.node ? std::move(grad) : ops::assign(grad));
}

Tensor LeafNode::grad() {
  if (is_zero_) {
    const Tracer::Scope eager(nullptr);
    const DeviceScope beside_tensor(device);
    set_grad(ops::zeros(outputs.front()));
  }
  return grad_;
}

void LeafNode::set_grad(Tensor grad) {
  grad_ = std::move(grad);
  is_zero_ = false;
}

void LeafNode::zero_grad() {
  if (!grad_.defined()) return;
  if (is_unshared(grad_)) {
    grad_ = {};
    is_zero_ = true;
  } else {
    const ops::GradMode off(false);
    ops::assign_(grad_, Tensor::number(0));
  }
}

namespace ops {

GradEdge gradient_edge(const Tensor& tensor) {
  if (!requires_grad(tensor)) return {};
  if (!tensor.impl().edge.node) leaf_node(tensor);
  return tensor.is_traced() ? tensor.impl().tracer->local_edge(tensor, tensor.impl().edge) : tensor.impl().edge;
}

LeafNode& leaf_node(const Tensor& tensor) {
  GradEdge& edge = tensor.impl().edge;
  if (!edge.node) {
    edge = {std::make_shared<LeafNode>()};
    edge.node->outputs.push_back(tensor.meta());
    edge.node->device = tensor.device();
  }
  return static_cast<LeafNode&>(*edge.node);
}

void attach_output(const std::shared_ptr<GradNode>& node, const Tensor& tensor, bool differentiable) {
  if (differentiable && is_inexact(tensor.dtype()) && !tensor.is_weak()) {
    tensor.impl().edge = {node, static_cast<uint32_t>(node->outputs.size())};
    tensor.impl().stop_gradient = false;
    node->device = tensor.device();
  }
  node->outputs.push_back(tensor.meta());
}

Tensor snapshot(const Tensor& tensor) {
  const TensorImpl& source = tensor.impl();
  auto impl = std::make_shared_for_overwrite<TensorImpl>();
  impl->meta = source.meta;
  impl->layout = source.layout;
  impl->numel = source.numel;
  impl->contiguous = source.contiguous;
  impl->device = source.device;
  impl->storage = source.storage;
  impl->tracer = source.tracer;
  impl->value = source.value;
  return Tensor(std::move(impl));
}

void set_tensor_packer(TensorPacker packer) { tensor_packer = packer; }

SavedTensor::SavedTensor(const Tensor& tensor)
    : tensor_(snapshot(tensor)), version_(tensor.has_data() ? tensor.storage()->version() : 0) {
  if (tensor_packer == nullptr || !tensor.has_data() || tensor.is_weak() || tensor.is_list()) return;
  tensor_.impl().stop_gradient = tensor.impl().stop_gradient;
  packed_ = tensor_packer(tensor_);
  tensor_ = Tensor::placeholder(tensor.meta(), tensor.device());
}

Tensor SavedTensor::restore(const GradNode& owner, const GradEdge& edge) const {
  if (tensor_.has_data() && tensor_.storage()->version() != version_) {
    fail(ErrorKind::precondition,
         "a {} tensor that the gradient of {} needs has been modified by an inplace operation: its version is {}, but "
         "was {} when it was saved. Write to a clone of it instead.",
         tensor_.meta(), owner.name(), tensor_.storage()->version(), version_);
  }
  Tensor value = packed_ ? snapshot(packed_->unpack()) : tensor_;
  check(!packed_ || value.meta() == tensor_.meta(), "the gradient of {} saved a {} tensor, but got {} back.",
        owner.name(), tensor_.meta(), value.meta());
  if (!edge.node || !grad_enabled()) return value;
  Tensor restored = snapshot(value);
  restored.impl().edge = edge;
  restored.impl().stop_gradient = false;
  return restored;
}

void fail_released(const GradNode& node) {
  fail(ErrorKind::precondition,
       "the gradient of {} was already computed, and the tensors that it needs were freed. To go through a graph a "
       "second time, pass retain_graph=True the first time.",
       node.name());
}

void release_flat(std::shared_ptr<void> object) {
  thread_local SmallVector<std::shared_ptr<void>, 8>* waiting = nullptr;
  if (waiting != nullptr) return waiting->push_back(std::move(object));
  SmallVector<std::shared_ptr<void>, 8> objects;
  waiting = &objects;
  object.reset();
  while (!objects.empty()) {
    object = std::move(objects.back());
    objects.pop_back();
    object.reset();
  }
  waiting = nullptr;
}

}  // namespace ops
}  // namespace sampan

#include <algorithm>
#include <optional>

#include "bindings/gil.h"
#include "bindings/host_reference.h"
#include "bindings/module.h"
#include "sampan/autograd/sweep.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"

namespace sampan::python {
namespace {

void require_eager(const char* what) {
  check(Tracer::active() == nullptr, ErrorKind::untraceable, "a graph cannot hold {}.", what);
}

class PythonHook final : public GradHook {
 public:
  explicit PythonHook(nb::object function) : function_(std::move(function)) {}

  void* host_object() const override { return function_.get().ptr(); }

  Tensor operator()(const Tensor& grad) override {
    const GilLock gil;
    const nb::object result = call_python(function_.get(), grad);
    if (result.is_none()) return grad;
    check(is_tensor(result), ErrorKind::type, "a gradient hook must return a Tensor or None, but returned {}.",
          class_name(result));
    check(may_equal(unwrap(result).shape(), grad.shape()), "a hook was given a gradient of shape {}, but returned {}.",
          grad.shape(), unwrap(result).shape());
    return unwrap(result);
  }

 private:
  HostReference function_;
};

struct HookHandle {
  std::weak_ptr<GradNode> node;
  std::weak_ptr<GradHook> hook;

  bool remove() const {
    const std::shared_ptr<GradNode> owner = node.lock();
    const std::shared_ptr<GradHook> call = hook.lock();
    return owner && std::erase_if(owner->hooks, [&](const GradNode::Hook& other) { return other.call == call; }) > 0;
  }
};

HookHandle register_hook(const Tensor& tensor, const nb::callable& function) {
  const GradEdge edge = ops::gradient_edge(ops::current(tensor));
  check(edge.node != nullptr, ErrorKind::precondition, "cannot register a hook on a tensor with stop_gradient=True.");
  edge.node->hooks.push_back({edge.slot, std::make_shared<PythonHook>(function)});
  return {edge.node, edge.node->hooks.back().call};
}

// A call whose gradient is a Python function of the outputs' gradients and the saved tensors.
class CustomNode final : public GradNode {
 public:
  CustomNode(const char* name, nb::object function, bool casts_gradients)
      : name_(name), function_(std::in_place, std::move(function)), casts_gradients_(casts_gradients) {}

  std::string name() const override { return name_; }
  bool casts_gradients() const override { return casts_gradients_; }
  void* host_object() const override { return function_ ? function_->get().ptr() : nullptr; }

  // A saved output must not hold its own maker, and is linked to it again when it is restored.
  void save(const Tensor& tensor, std::optional<uint32_t> output) {
    if (!tensor.defined()) return saved_.push_back({});
    const Tensor now = ops::current(tensor);
    saved_.push_back({ops::SavedTensor(now), output ? GradEdge{} : ops::gradient_edge(now), output});
  }

  TensorList backward(const TensorList& grads, std::span<const bool>, bool keep) override {
    if (!function_) ops::fail_released(*this);
    TensorList restored;
    for (const Saved& saved : saved_) {
      const GradEdge edge = saved.output ? GradEdge{shared_from_this(), *saved.output} : saved.edge;
      restored.push_back(saved.tensor ? saved.tensor->restore(*this, edge) : Tensor());
    }
    const GilLock gil;
    const nb::object function = function_->get();
    if (!keep) {
      saved_.clear();
      function_.reset();
    }
    auto results = nb::cast<TensorList>(call_python(function, grads, restored));
    results.resize(inputs.size());
    return results;
  }

 private:
  struct Saved {
    std::optional<ops::SavedTensor> tensor;
    GradEdge edge;
    std::optional<uint32_t> output;
  };

  std::string name_;
  std::optional<HostReference> function_;
  bool casts_gradients_;
  std::vector<Saved> saved_;
};

bool among(const TensorList& tensors, const Tensor& tensor) {
  return std::any_of(tensors.begin(), tensors.end(), [&](const Tensor& other) { return other.is(tensor); });
}

TensorList record_custom(const char* name, const TensorList& inputs, const TensorList& outputs, const TensorList& saved,
                         const TensorList& constant, const nb::callable& function, bool casts_gradients) {
  SmallVector<GradEdge, 2> edges;
  for (const Tensor& input : inputs) edges.push_back(ops::gradient_edge(ops::current(input)));
  const auto node = std::make_shared<CustomNode>(name, function, casts_gradients);
  node->inputs = std::move(edges);
  for (const Tensor& tensor : saved) {
    std::optional<uint32_t> output;
    for (uint32_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].is(tensor) && !among(inputs, tensor) && !among(constant, tensor)) output = i;
    }
    node->save(tensor, output);
  }
  TensorList results;
  for (const Tensor& output : outputs) {
    results.push_back(ops::snapshot(output));
    ops::attach_output(node, results.back(), !among(constant, output));
  }
  return results;
}

// Gives `written`, which holds the values of `result` already, its place on the tape, and returns it. The gradient may
// have saved that memory, so this counts as no further write. A leaf, or a view of one, stays, and `result` is
// returned.
Tensor take_history(const Tensor& written, const Tensor& result) {
  const Tensor target = ops::current(written);
  if (ops::leaf_against_write(target) != nullptr) return result;
  ops::write(target, ops::assign(result), false);
  return written;
}

LeafNode* existing_leaf(const Tensor& tensor) {
  require_eager("a use of .grad");
  return tensor.impl().edge.node && ops::is_leaf(tensor) ? &ops::leaf_node(tensor) : nullptr;
}

void set_grad(const Tensor& tensor, const Tensor& grad) {
  require_eager("a change of .grad");
  check(ops::is_leaf(tensor), "only a leaf tensor has a gradient to set.");
  if (!grad.defined()) return ops::leaf_node(tensor).set_grad({});
  check(readable(grad, "setting .grad").meta() == tensor.meta(), "the gradient is {}, but the tensor is {}.",
        grad.meta(), tensor.meta());
  ops::leaf_node(tensor).set_grad(ops::snapshot(grad));
}

void clear_gradient(const Tensor& tensor, bool set_to_zero) {
  LeafNode* leaf = existing_leaf(tensor);
  if (leaf == nullptr) {
    if (!ops::is_leaf(tensor)) call_python(wrap(tensor).attr("_clear_retained_grad"), set_to_zero);
  } else if (set_to_zero) {
    leaf->zero_grad();
  } else {
    leaf->set_grad({});
  }
}

}  // namespace

void bind_autograd(nb::module_& module) {
  module.def("grad_enabled", ops::grad_enabled);
  module.def("set_grad_enabled", ops::set_grad_enabled);
  module.def("backward", [](const TensorList& outputs, const TensorList& grads, bool retain_graph) {
    autograd::backward(outputs, grads, {retain_graph});
  });
  module.def("grad", [](const TensorList& outputs, const TensorList& grads, const TensorList& inputs, bool retain_graph,
                        bool create_graph, const TensorList& blocked) {
    return autograd::grad(outputs, grads, inputs, {retain_graph, create_graph}, blocked);
  });
  module.def("record_custom", record_custom, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg("casts_gradients") = true);
  module.def("take_history", take_history);
  module.def("register_hook", register_hook);
  nb::class_<HookHandle>(module, "HookHandle").def("remove", &HookHandle::remove);

  module.def("leaf_grad", [](const Tensor& tensor) {
    LeafNode* leaf = existing_leaf(tensor);
    return leaf != nullptr ? leaf->grad() : Tensor();
  });
  module.def("set_grad", set_grad, nb::arg(), nb::arg().none());
  add_tensor_method("clear_gradient", clear_gradient, nb::arg("set_to_zero") = true,
                    "Set the gradient to zeros, or else to None.");
}

}  // namespace sampan::python

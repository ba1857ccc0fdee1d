// The tape node of one operator: saves what its gradient formulas mention, and runs them.

#include <algorithm>
#include <optional>

#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"

namespace sampan::ops {
namespace {

Mask wanting_gradients(const Operator& op, std::span<const Argument> arguments) {
  Mask wanting = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (const Tensor& tensor : tensors_in(arguments[i])) wanting |= requires_grad(tensor) ? 1U << i : 0U;
  }
  return wanting & op.differentiable;
}

bool serves(const Formula& formula, Mask arguments) {
  return std::any_of(formula.targets.begin(), formula.targets.end(), [&](uint8_t i) { return contains(arguments, i); });
}

// The masks of the formulas that give any of `arguments`, joined.
Formula joined_formulas(const Operator& op, Mask arguments) {
  Formula all{};
  for (const Formula& formula : op.formulas) {
    if (!serves(formula, arguments)) continue;
    all.mentioned_arguments |= formula.mentioned_arguments;
    all.saved_arguments |= formula.saved_arguments;
    all.mentioned_outputs |= formula.mentioned_outputs;
    all.saved_outputs |= formula.saved_outputs;
  }
  return all;
}

class OperatorNode final : public GradNode {
 public:
  OperatorNode(const Operator& op, std::span<const Argument> arguments)
      : op_(op), masks_(joined_formulas(op, wanting_gradients(op, arguments))) {
    if (masks_.mentioned_arguments != 0) arguments_.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      first_input_.push_back(static_cast<uint32_t>(inputs.size()));
      for (const Tensor& tensor : tensors_in(arguments[i])) {
        inputs.push_back(contains(op.differentiable, i) ? gradient_edge(tensor) : GradEdge{});
        if (contains(masks_.saved_arguments, i)) saved_.push_back(SavedTensor(tensor));
      }
      if (!contains(masks_.mentioned_arguments, i)) continue;
      arguments_[i] = arguments[i];
      for (Tensor& tensor : tensors_in(arguments_[i])) {
        // A saved tensor is put back by `backward`; until then its place must not keep it, or its history, alive.
        tensor = contains(masks_.saved_arguments, i) ? Tensor() : Tensor::placeholder(tensor.meta(), tensor.device());
      }
    }
    first_input_.push_back(static_cast<uint32_t>(inputs.size()));
    if (Tracer::active() != nullptr) location_ = Tracer::location();
  }

  void save_outputs(const TensorList& results) {
    for (size_t i = 0; i < results.size(); ++i) {
      if (contains(masks_.saved_outputs, op_.output_bit(i))) saved_.push_back(SavedTensor(results[i]));
    }
  }

  std::string name() const override { return std::string(op_.name); }

  TensorList backward(const TensorList& grads, std::span<const bool> needed, bool keep) override {
    if (released_) fail_released(*this);
    std::vector<Argument> arguments = arguments_;
    const TensorList results = restore(arguments);
    if (!keep && !saved_.empty()) {
      saved_.clear();
      released_ = true;
    }
    Mask wanted = 0;
    for (size_t i = 0; i + 1 < first_input_.size(); ++i) {
      for (size_t input = first_input_[i]; input < first_input_[i + 1]; ++input) wanted |= needed[input] ? 1U << i : 0U;
    }

    std::optional<Tracer::LocationScope> located;
    if (location_) located.emplace(location_);
    TensorList input_grads(inputs.size());
    Mask missing = wanted;
    for (const Formula& formula : op_.formulas) {
      if (!serves(formula, wanted)) continue;
      TensorList computed = formula.compute({arguments.data(), results, grads, wanted});
      size_t next = 0;
      for (const uint8_t i : formula.targets) {
        missing &= ~(1U << i);
        if (first_input_[i] == first_input_[i + 1] && op_.parameters[i].type == ir::ParameterType::optional_tensor)
          ++next;
        for (size_t input = first_input_[i]; input < first_input_[i + 1] && next < computed.size(); ++input) {
          input_grads[input] = std::move(computed[next++]);
        }
      }
    }
    if (missing != 0) {
      fail(ErrorKind::unimplemented, "{} has no gradient for {}.", op_.name,
           op_.parameters[__builtin_ctz(missing)].name);
    }
    return input_grads;
  }

 private:
  // Puts the saved arguments back, and returns the outputs that formulas mention.
  TensorList restore(std::vector<Argument>& arguments) {
    const SavedTensor* saved = saved_.begin();
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (!contains(masks_.saved_arguments, i)) continue;
      auto* list = std::get_if<TensorList>(&arguments[i]);
      Tensor* slot = list != nullptr ? list->data() : std::get_if<Tensor>(&arguments[i]);
      for (size_t input = first_input_[i]; input < first_input_[i + 1]; ++input) {
        *slot++ = saved++->restore(*this, inputs[input]);
      }
    }
    TensorList results(masks_.mentioned_outputs != 0 ? outputs.size() : 0);
    for (uint32_t i = 0; i < results.size(); ++i) {
      const size_t bit = op_.output_bit(i);
      if (contains(masks_.saved_outputs, bit)) {
        const bool linked = grad_enabled() && !contains(op_.constant_outputs, bit) && is_inexact(outputs[i].dtype);
        results[i] = saved++->restore(*this, linked ? GradEdge{shared_from_this(), i} : GradEdge{});
      } else if (contains(masks_.mentioned_outputs, bit)) {
        results[i] = Tensor::placeholder(outputs[i]);
      }
    }
    return results;
  }

  const Operator& op_;
  Formula masks_;
  SmallVector<uint32_t, 6> first_input_;  // by argument, and one past the last
  std::vector<Argument> arguments_;
  SmallVector<SavedTensor, 2> saved_;  // arguments, then outputs
  ir::Location location_;
  bool released_ = false;
};

}  // namespace

bool records(const Operator& op, std::span<const Argument> arguments) {
  return wanting_gradients(op, arguments) != 0 && grad_enabled();
}

Mask saved_arguments(const Operator& op, std::span<const Argument> arguments) {
  // What a composite saves is up to the operators in it.
  return op.composite != nullptr ? ~Mask{0} : joined_formulas(op, wanting_gradients(op, arguments)).saved_arguments;
}

void record(const Operator& op, std::span<const Argument> arguments, const TensorList& outputs) {
  if (std::none_of(outputs.begin(), outputs.end(), [](const Tensor& out) { return is_inexact(out.dtype()); })) return;
  // Leaves get their nodes first, so that each has a smaller sequence number than this one.
  for (const Argument& argument : arguments) {
    for (const Tensor& tensor : tensors_in(argument)) {
      if (!tensor.impl().edge.node || tensor.is_traced()) gradient_edge(tensor);
    }
  }
  auto made = std::make_shared<OperatorNode>(op, arguments);
  made->save_outputs(outputs);
  const std::shared_ptr<GradNode> node = std::move(made);
  for (size_t i = 0; i < outputs.size(); ++i) {
    attach_output(node, outputs[i], !contains(op.constant_outputs, op.output_bit(i)));
  }
}

}  // namespace sampan::ops

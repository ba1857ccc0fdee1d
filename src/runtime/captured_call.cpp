#include "sampan/runtime/captured_call.h"

#include <algorithm>
#include <unordered_map>

#include "ops/eager_strides.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/tape.h"

namespace sampan::runtime {
namespace {

// The views that lead from its root to `tensor`, if they can be made again without the graph's numbers.
std::optional<std::vector<ViewOrigin>> fixed_views(const Tensor& tensor) {
  std::vector<ViewOrigin> views;
  for (const Tensor* link = &tensor; link->impl().view; link = &link->impl().view->parent->tensor) {
    const ViewOrigin& origin = *link->impl().view;
    if (ops::has_symbols(origin.arguments)) return std::nullopt;
    views.insert(views.begin(), {nullptr, origin.op, origin.arguments});
  }
  return views;
}

bool has_root_gradient(const Tensor& tensor) {
  bool passes = true;
  for (const Tensor* link = &tensor; link->impl().view; link = &link->impl().view->parent->tensor) {
    passes = passes && ops::contains(link->impl().view->op->differentiable, 0);
  }
  return ops::requires_grad(tensor) == (passes && ops::requires_grad(ops::root_of(tensor)));
}

}  // namespace

TracedGraph finish_trace(Tracer& tracer, TensorList outputs) {
  // Returning is no operator: a result keeps the history that it has.
  const ops::GradMode on(true);
  for (Tensor& output : outputs) output = ops::current(output);
  // The caller may ask for the gradient of one output for another, so those stay the values that the graph went on
  // with.
  const bool may_be_linked = std::ranges::count_if(outputs, ops::requires_grad) > 1;
  for (Tensor& output : outputs) {
    if (!may_be_linked || !ops::requires_grad(output)) output = ops::laid_out_as_view(output);
  }
  TracedGraph traced;
  for (size_t i = 0; i < tracer.inputs().size(); ++i) {
    const Tracer::Input& input = tracer.inputs()[i];
    const bool is_written = static_cast<ir::Value>(input.cell->tensor.impl().value) != input.value;
    if (is_written) {
      traced.written.push_back(static_cast<int>(i));
      outputs.push_back(input.cell->tensor);
    }
    if (tracer.hand_built) continue;
    check(input.cell->tensor.is(input.stand_in), ErrorKind::untraceable,
          "a graph cannot change the shape or dtype of an outside tensor in place; this one was {}.",
          input.cell->tensor.meta());
    check(is_written || input.stand_in.impl().stop_gradient == input.stop_gradient, ErrorKind::untraceable,
          "a graph cannot change stop_gradient of an outside tensor; this one is {}. Set it before the call, or on "
          "detach() of the tensor.",
          input.stand_in.meta());
  }
  traced.graph = tracer.graph(outputs);
  return traced;
}

CapturedCall::CapturedCall(Tracer& tracer, const TensorList& outputs) {
  TensorList values;
  std::unordered_map<const TensorImpl*, int> root_uses;
  for (const Tensor& output : outputs) {
    values.push_back(ops::current(output));
    ++root_uses[&ops::root_of(values.back()).impl()];
  }
  std::unordered_map<const TensorImpl*, size_t> input_numbers;
  for (const Tracer::Input& input : tracer.inputs()) {
    input_numbers.emplace(&input.stand_in.impl(), inputs_.size());
    inputs_.push_back(input.outside);
  }

  TensorList results;
  std::unordered_map<const TensorImpl*, size_t> result_numbers;
  std::unordered_map<const TensorImpl*, size_t> first_outputs;
  for (const Tensor& value : values) {
    const Tensor& root = ops::root_of(value);
    const bool is_shared = input_numbers.contains(&root.impl()) || root_uses[&root.impl()] > 1;
    std::optional<std::vector<ViewOrigin>> views =
        is_shared && has_root_gradient(value) ? fixed_views(value) : std::nullopt;
    const Tensor& source = views ? root : value;
    Output output{input_numbers.contains(&source.impl()), 0, std::move(views).value_or(std::vector<ViewOrigin>()),
                  first_outputs.try_emplace(&value.impl(), outputs_.size()).first->second};
    if (output.is_input) {
      output.number = input_numbers[&source.impl()];
    } else {
      const auto [entry, added] = result_numbers.try_emplace(&source.impl(), results.size());
      if (added) results.push_back(source);
      output.number = entry->second;
    }
    outputs_.push_back(std::move(output));
  }
  TracedGraph traced = finish_trace(tracer, results);
  std::vector<size_t> weights;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].defined()) weights.push_back(i);
  }
  function_ = std::make_unique<Function>(std::move(traced.graph), std::move(traced.written), std::vector<std::string>(),
                                         std::move(weights));
}

TensorList CapturedCall::all_inputs(const TensorList& arguments) const {
  TensorList all;
  all.reserve(inputs_.size());
  const Tensor* next = arguments.begin();
  for (const Tensor& input : inputs_) {
    if (input.defined() || next != arguments.end()) all.push_back(input.defined() ? input : *next++);
  }
  all.append(next, arguments.end());
  check(all.size() == inputs_.size(), "the graph takes {} tensors, but got {}.", inputs_.size(), all.size());
  return all;
}

bool CapturedCall::accepts_aliasing(const TensorList& arguments) const {
  return function_->written().empty() || function_->accepts_aliasing(all_inputs(arguments));
}

TensorList CapturedCall::call(const TensorList& arguments) const {
  const TensorList inputs = all_inputs(arguments);
  const TensorList results = function_->call(inputs);
  TensorList outputs;
  for (const Output& output : outputs_) {
    if (output.same_as != outputs.size()) {
      outputs.push_back(outputs[output.same_as]);
      continue;
    }
    Tensor tensor = (output.is_input ? inputs : results)[output.number];
    for (const ViewOrigin& view : output.views) tensor = ops::repeat_view(view, tensor);
    outputs.push_back(std::move(tensor));
  }
  return outputs;
}

}  // namespace sampan::runtime

// The tracer's arguments and nodes.

#include "sampan/ops/tracer.h"

#include <algorithm>

#include "ops/on_gpu.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/registry.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/views.h"

namespace sampan {
namespace {

// The plain pointer is what every operator reads: it needs no check that a thread-local was constructed.
thread_local Tracer* active_tracer = nullptr;
thread_local std::shared_ptr<Tracer> active_owner;
thread_local const ir::Location* chosen_location = nullptr;
ir::Location (*location_source)() = nullptr;

}  // namespace

Tracer::Tracer() : blocks_(2), current_(&body()) { body().parent = &prologue(); }

Tracer::LocationScope::LocationScope(const ir::Location& location)
    : outer_(std::exchange(chosen_location, &location)) {}

Tracer::LocationScope::~LocationScope() { chosen_location = outer_; }

Tracer* Tracer::active() { return active_tracer; }

std::shared_ptr<Tracer> Tracer::activate(std::shared_ptr<Tracer> tracer) {
  active_tracer = tracer.get();
  SymbolTable::current() = tracer ? &tracer->symbols_ : nullptr;
  return std::exchange(active_owner, std::move(tracer));
}

void Tracer::set_location_source(ir::Location (*source)()) { location_source = source; }

ir::Location Tracer::location() {
  if (chosen_location != nullptr && *chosen_location) return *chosen_location;
  return location_source != nullptr ? location_source() : nullptr;
}

Tensor Tracer::define(TensorMeta meta, bool carries_gradient) {
  for (Dim& dim : meta.shape) {
    if (dim == Dim::unknown() && meta.list_depth == 0) dim = symbols_.add_leaf();
  }
  Tensor tensor = Tensor::placeholder(meta, current_device());
  tensor.impl().value = static_cast<int32_t>(types_.size());
  tensor.impl().tracer = shared_from_this();
  carries_gradient_.push_back(carries_gradient && is_inexact(meta.dtype) && !meta.weak);
  // What the prologue defines is the body's to change and to differentiate.
  value_blocks_.push_back(current_ == &prologue() ? &body() : current_);
  types_.push_back(std::move(meta));
  return tensor;
}

Tensor Tracer::declare_input(TensorMeta meta, bool stop_gradient) {
  const BlockScope outermost(*this, prologue());
  Tensor input = define(std::move(meta), true);
  input.impl().stop_gradient = stop_gradient;
  inputs_.push_back(
      {Tensor(), input, ops::view_base(input), static_cast<ir::Value>(input.impl().value), stop_gradient});
  return input;
}

Tensor Tracer::add_input(TensorMeta meta, bool stop_gradient) {
  for (Dim& dim : meta.shape) {
    if (!dim.known()) dim = Dim::unknown();
  }
  Tensor input = declare_input(std::move(meta), stop_gradient);
  const BlockScope outermost(*this, prologue());
  name_sizes(input);
  return input;
}

Tensor Tracer::add_input_like(const Tensor& value) { return declare_input(value.meta(), true); }

Tensor Tracer::add_input_for(const Tensor& example, Shape shape) {
  {
    const Scope eager(nullptr);
    ops::current(example);
  }
  Tensor input = add_input({std::move(shape), example.dtype(), example.is_weak()}, example.impl().stop_gradient);
  input.impl().device = example.device();
  if (!example.is_contiguous()) {
    input.impl().contiguous = false;
    if (input.numel() >= 0) input.impl().layout.strides = example.strides();
  }
  if (ops::requires_grad(input)) {
    ops::leaf_node(input).outside = ops::is_leaf(example) ? LeafNode::Outside::leaf : LeafNode::Outside::result;
  }
  return input;
}

Tensor Tracer::stand_in(const Tensor& outside) {
  if (const auto found = captured_.find(&outside.impl()); found != captured_.end()) {
    return inputs_[found->second].stand_in;
  }
  Tensor input = add_input_for(outside, outside.shape());
  inputs_.back().outside = outside;
  captured_.emplace(&outside.impl(), inputs_.size() - 1);
  return input;
}

bool Tracer::is_input(const Tensor& cell) const {
  return std::any_of(inputs_.begin(), inputs_.end(), [&](const Input& input) { return input.cell->tensor.is(cell); });
}

ir::Value Tracer::use(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  if (!tensor.is_traced()) return use(ops::constant(tensor));
  const auto value = static_cast<ir::Value>(impl.value);
  const bool stopped = !ops::grad_enabled() || (impl.stop_gradient && impl.edge.node);
  if (!stopped || !carries_gradient_[impl.value]) return value;
  static const ops::Operator* const detach = ops::find_operator("detach");
  static const ops::Operator* const list_detach = ops::find_operator("list_detach");
  const auto detached = static_cast<ir::Value>(define(tensor.meta(), false).impl().value);
  current_->region.nodes.push_back({tensor.is_list() ? list_detach : detach, {value}, {detached}, {}, location()});
  return detached;
}

ir::Operand Tracer::operand(ir::ParameterType type, const ops::Argument& argument) {
  using Type = ir::ParameterType;
  switch (type) {
    case Type::tensor:
    case Type::optional_tensor: {
      const auto& tensor = ops::as<Tensor>(argument);
      return tensor.defined() ? ir::Operand(use(tensor)) : ir::Operand();
    }
    case Type::tensor_list: {
      std::vector<ir::Value> values;
      for (const Tensor& tensor : ops::as<TensorList>(argument)) values.push_back(use(tensor));
      return values;
    }
    case Type::dim:
      return std::visit([](auto size) { return ir::Operand(size); }, size_operand(ops::as<Dim>(argument)));
    case Type::dim_list: {
      std::vector<ir::Size> sizes;
      for (const Dim dim : ops::as<Shape>(argument)) sizes.push_back(size_operand(dim));
      return sizes;
    }
    case Type::data: return ops::as<Tensor>(argument);
    case Type::boolean: return ops::as<bool>(argument);
    case Type::integer: return ops::as<int64_t>(argument);
    case Type::integer_list: return ops::as<IntList>(argument);
    case Type::real: return ops::as<double>(argument);
    case Type::dtype: return ops::as<DType>(argument);
    case Type::string: break;
  }
  return ops::as<std::string>(argument);
}

TensorList Tracer::append(const ops::Operator& op, std::span<const ops::Argument> arguments, MetaList metas) {
  ir::Node node{&op, {}, {}, {}, location()};
  const LocationScope here(node.location);
  bool carries_gradient = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool differentiable = ops::contains(op.differentiable, i);
    const auto* tensor = std::get_if<Tensor>(&arguments[i]);
    if (!differentiable && tensor != nullptr && tensor->defined() && tensor->is_traced()) {
      node.operands.emplace_back(static_cast<ir::Value>(tensor->impl().value));
      continue;
    }
    node.operands.push_back(operand(op.parameters[i].type, arguments[i]));
    if (!differentiable || !ops::grad_enabled()) continue;
    for (const Tensor& item : ops::tensors_in(arguments[i])) {
      carries_gradient = carries_gradient || (item.is_traced() && carries_gradient_[item.impl().value]);
    }
  }
  TensorList outputs;
  const DeviceScope beside_operands(op.name == "to_device" ? usable_device(ops::as<int64_t>(arguments[1]))
                                                           : ops::device_for(op, arguments));
  for (TensorMeta& meta : metas) {
    outputs.push_back(define(std::move(meta), carries_gradient));
    node.results.push_back(static_cast<ir::Value>(outputs.back().impl().value));
  }
  current_->region.nodes.push_back(node);
  for (const Tensor& output : outputs) name_sizes(output, op.lists);
  return outputs;
}

ir::Graph Tracer::graph(const TensorList& results) {
  std::vector<ir::Value> values;
  for (const Tensor& result : results) values.push_back(use(ops::current(result)));
  ir::Graph graph{types_, prologue().region};
  ir::Region rest = assemble(body());
  std::move(rest.nodes.begin(), rest.nodes.end(), std::back_inserter(graph.body.nodes));
  for (const Input& input : inputs_) graph.body.arguments.push_back(input.value);
  graph.body.results = std::move(values);
  return graph;
}

void Tracer::close() {
  inputs_.clear();
  captured_.clear();
  aliases_.clear();
  for (TraceBlock& block : blocks_) block = {block.parent};
}

}  // namespace sampan

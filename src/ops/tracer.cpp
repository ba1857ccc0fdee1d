#include "sampan/ops/tracer.h"

#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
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

Tensor compute_size(DimOp op, const Tensor& a, const Tensor& b) {
  switch (op) {
    case DimOp::add: return a + b;
    case DimOp::subtract: return a - b;
    case DimOp::multiply: return a * b;
    case DimOp::floor_divide: return ops::floor_divide(a, b);
    case DimOp::minimum: return ops::minimum(a, b);
    case DimOp::maximum: return ops::maximum(a, b);
    case DimOp::broadcast: return ops::where(ops::equal(a, Tensor::number(1)), b, a);
    case DimOp::wrap: break;
  }
  return ops::where(ops::less_than(a, Tensor::number(0)), a + b, a);
}

}  // namespace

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
    if (dim == Dim::unknown()) dim = symbols_.add_leaf();
  }
  carries_gradient_.push_back(carries_gradient && is_inexact(meta.dtype) && !meta.weak);
  Tensor tensor = Tensor::placeholder(meta);
  tensor.impl().value = static_cast<int32_t>(graph_.add_value(std::move(meta)));
  tensor.impl().tracer = shared_from_this();
  return tensor;
}

// Reading a size at once, and not where it is needed, means that no tensor is kept alive for its shape alone.
void Tracer::name_unknown_sizes(const Tensor& tensor) {
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    const Dim dim = tensor.dim(axis);
    if (dim.known() || symbols_.expression(dim) || symbol_values_.contains(dim.symbol_number())) continue;
    bind_symbol(dim, ops::dim_size(tensor, axis));
  }
}

void Tracer::bind_symbol(Dim symbol, const Tensor& weak_int) {
  symbol_values_.emplace(symbol.symbol_number(), weak_int);
  value_symbols_.emplace(weak_int.impl().value, symbol);
}

Tensor Tracer::add_input(TensorMeta meta, bool stop_gradient) {
  for (Dim& dim : meta.shape) {
    if (!dim.known()) dim = Dim::unknown();
  }
  Tensor input = define(std::move(meta), true);
  input.impl().stop_gradient = stop_gradient;
  const auto value = static_cast<ir::Value>(input.impl().value);
  graph_.body.arguments.push_back(value);
  inputs_.push_back({Tensor(), input, ops::view_base(input), value});
  name_unknown_sizes(input);
  return input;
}

Tensor Tracer::stand_in(const Tensor& tensor) {
  if (const auto found = captured_.find(&tensor.impl()); found != captured_.end()) {
    return inputs_[found->second].stand_in;
  }
  {
    const Scope eager(nullptr);
    ops::current(tensor);
  }
  Tensor input = add_input(tensor.meta(), tensor.impl().stop_gradient);
  if (ops::requires_grad(input)) {
    ops::leaf_node(input).outside = ops::is_leaf(tensor) ? LeafNode::Outside::leaf : LeafNode::Outside::result;
  }
  inputs_.back().outside = tensor;
  captured_.emplace(&tensor.impl(), inputs_.size() - 1);
  return input;
}

ir::Value Tracer::use(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  if (!tensor.is_traced()) return use(ops::constant(tensor));
  const auto value = static_cast<ir::Value>(impl.value);
  const bool stopped = !ops::grad_enabled() || (impl.stop_gradient && impl.edge.node);
  if (!stopped || !carries_gradient_[impl.value]) return value;
  static const ops::Operator* const detach = ops::find_operator("detach");
  const auto detached = static_cast<ir::Value>(define(tensor.meta(), false).impl().value);
  graph_.body.nodes.push_back({detach, {value}, {detached}, {}, location()});
  return detached;
}

ir::Size Tracer::size_operand(Dim dim) {
  if (dim.known()) return dim.value();
  return use(number(dim));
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
  for (TensorMeta& meta : metas) {
    outputs.push_back(define(std::move(meta), carries_gradient));
    node.results.push_back(static_cast<ir::Value>(outputs.back().impl().value));
  }
  graph_.body.nodes.push_back(node);
  for (const Tensor& output : outputs) name_unknown_sizes(output);
  return outputs;
}

Tensor Tracer::number(Dim dim) {
  if (const auto found = symbol_values_.find(dim.symbol_number()); found != symbol_values_.end()) return found->second;
  const std::optional<SymbolTable::Expression> expression = symbols_.expression(dim);
  if (!expression) fail(ErrorKind::precondition, "an unknown size was used outside its graph.");
  const Tensor left = ops::number(expression->left);
  Tensor value = compute_size(expression->op, left, ops::number(expression->right));
  bind_symbol(dim, value);
  return value;
}

Dim Tracer::to_dim(const Tensor& weak_int) {
  if (const auto found = value_symbols_.find(weak_int.impl().value); found != value_symbols_.end())
    return found->second;
  const Dim symbol = symbols_.add_leaf();
  bind_symbol(symbol, weak_int);
  return symbol;
}

ir::Graph Tracer::close() {
  inputs_.clear();
  captured_.clear();
  symbol_values_.clear();
  return std::move(graph_);
}

}  // namespace sampan

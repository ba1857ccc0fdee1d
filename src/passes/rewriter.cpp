#include "passes/rewriter.h"

#include <algorithm>
#include <utility>

#include "ops/lowered/lowered.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/registry.h"

namespace sampan::passes {
namespace {

// A result that is kept from run to run may have this many elements more than its operands.
constexpr int64_t kLargestGrowth = 1 << 14;

}  // namespace

Rewriter::Rewriter(ir::Graph& graph, std::span<const ir::Value> weights) : graph_(graph), facts_(graph.types.size()) {
  for (const ir::Value weight : weights) {
    if (validate_meta(type(weight)) >= 0) facts(weight).change = Change::with_weights;
  }
  for (const ir::Node& node : graph.body.nodes) ir::for_each_use(node, [&](ir::Value use) { ++facts(use).uses; });
  for (const ir::Value result : graph.body.results) ++facts(result).uses;
}

void Rewriter::run(FunctionRef<void(ir::Node)> visit) { rebuild(graph_.body, visit); }

void Rewriter::rebuild(ir::Region& region, FunctionRef<void(ir::Node)> visit) {
  std::vector<ir::Node> nodes = std::exchange(region.nodes, {});
  region.nodes.reserve(nodes.size());
  for (ir::Node& node : nodes) {
    for (ir::Region& inner : node.regions) rebuild(inner, visit);
    region_ = &region;
    location_ = node.location;
    visit(std::move(node));
  }
}

// A steady node may be run ahead of its turn, even from a branch that is not taken. So it must be one that cannot fail
// once its sizes have been checked.
Change Rewriter::change_of(const ir::Node& node) const {
  if (!node.regions.empty() || node.results.size() != 1) return Change::always;
  const ops::Operator& op = ops::operator_of(node);
  if (op.name == "constant") return Change::never;
  const TensorMeta& result = graph_.type(node.results[0]);
  const bool computes = op.elementwise || op.name == "cast" || op.name == "assign" || op.name == "full" ||
                        op.name == "concat" || op.name == "flip" || op.name == "matmul" || &op == &ops::lowered::kPack;
  if (op.view == nullptr && !(computes && is_floating(result.dtype) && !result.weak)) return Change::always;
  Change change = &op == &ops::lowered::kPack ? Change::with_weights : Change::never;
  int64_t given = 0;
  ir::for_each_use(node, [&](ir::Value use) {
    change = std::max(change, facts(use).change);
    if (change != Change::always) given += validate_meta(graph_.type(use));
  });
  if (change == Change::always || &op == &ops::lowered::kPack) return change;
  const int64_t size = validate_meta(result);
  return size >= 0 && size <= given + kLargestGrowth ? change : Change::always;
}

void Rewriter::keep(ir::Node node) {
  const Change change = change_of(node);
  for (const ir::Value result : node.results) {
    facts(result) = {change, facts(result).uses, region_, region_->nodes.size()};
  }
  region_->nodes.push_back(std::move(node));
}

ir::Value Rewriter::add_value(TensorMeta type) {
  facts_.emplace_back();
  return graph_.add_value(std::move(type));
}

ir::Value Rewriter::add(std::string_view name, std::vector<ir::Operand> operands) {
  return add(*ops::find_operator(name), std::move(operands));
}

ir::Value Rewriter::add(const ir::Schema& op, std::vector<ir::Operand> operands) {
  ir::Node node{&op, std::move(operands), {}, {}, location_};
  Tensor stand_in;
  const auto tensor_of = [&](ir::Value value) -> const Tensor& { return stand_in = Tensor::placeholder(type(value)); };
  const std::vector<ops::Argument> arguments =
      ops::arguments_of(node, tensor_of, [](const Tensor&) { return Dim::unknown(); });
  const ir::Value result = add_value(ops::infer_outputs(ops::operator_of(node), arguments).front());
  node.results.push_back(result);
  keep(std::move(node));
  return result;
}

ir::Value Rewriter::add_constant(float value) {
  const Tensor data = Tensor::empty({}, DType::float32);
  *data.data<float>() = value;
  return add("constant", {data});
}

ir::Node* Rewriter::maker(ir::Value value) {
  const Facts& known = facts(value);
  return known.region == region_ ? &region_->nodes[known.position] : nullptr;
}

ir::Node* Rewriter::sole_maker(ir::Value value) { return facts(value).uses == 1 ? maker(value) : nullptr; }

ir::Operand& operand(ir::Node& node, std::string_view name) {
  const auto parameters = node.op->parameters;
  const auto found =
      std::find_if(parameters.begin(), parameters.end(), [&](const ir::Parameter& it) { return it.name == name; });
  return node.operands.at(found - parameters.begin());
}

std::optional<ir::Value> tensor_operand(const ir::Node& node, std::string_view name) {
  const auto* value = std::get_if<ir::Value>(&operand(const_cast<ir::Node&>(node), name));
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

bool keeps_pixels_in_place(const ir::Node& conv) {
  return setting<IntList>(conv, "stride") == IntList{1, 1} &&
         setting<std::vector<ir::Size>>(conv, "padding") == fixed_sizes({0, 0, 0, 0});
}

std::vector<ir::Size> fixed_sizes(const Shape& shape) {
  std::vector<ir::Size> sizes;
  for (const Dim dim : shape) sizes.emplace_back(dim.value());
  return sizes;
}

}  // namespace sampan::passes

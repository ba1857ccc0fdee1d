#include "sampan/ir/verifier.h"

#include <algorithm>
#include <span>

#include "ir/spelling.h"

namespace sampan::ir {
namespace {

bool has_kind(const Operand& operand, ParameterType type) {
  using std::holds_alternative;
  switch (type) {
    case ParameterType::tensor: return holds_alternative<Value>(operand);
    case ParameterType::optional_tensor:
      return holds_alternative<Value>(operand) || holds_alternative<std::monostate>(operand);
    case ParameterType::tensor_list: return holds_alternative<std::vector<Value>>(operand);
    case ParameterType::data: {
      const auto* data = std::get_if<Tensor>(&operand);
      return data != nullptr && data->defined() && data->has_data() && data->is_contiguous();
    }
    case ParameterType::dim: return holds_alternative<int64_t>(operand) || holds_alternative<Value>(operand);
    case ParameterType::dim_list: return holds_alternative<std::vector<Size>>(operand);
    case ParameterType::boolean: return holds_alternative<bool>(operand);
    case ParameterType::integer: return holds_alternative<int64_t>(operand);
    case ParameterType::integer_list: return holds_alternative<IntList>(operand);
    case ParameterType::real: return holds_alternative<double>(operand);
    case ParameterType::dtype: return holds_alternative<DType>(operand);
    case ParameterType::string: return holds_alternative<std::string>(operand);
  }
  return false;
}

bool may_have_one_element(const TensorMeta& type) {
  return type.list_depth == 0 &&
         std::all_of(type.shape.begin(), type.shape.end(), [](Dim size) { return may_equal(size, 1); });
}

void verify_type(const TensorMeta& type) {
  validate_meta(type);
  check(!type.blank || type.list_depth > 0, "only a list can be blank, but {} is.", type);
  const DType dtype = type.dtype;
  const bool is_pythons =
      dtype == DType::boolean || dtype == DType::int64 || dtype == DType::float64 || dtype == DType::complex128;
  check(!type.weak || (type.rank() == 0 && is_pythons), "a weak scalar cannot be {}{}.", dtype, type.shape);
}

bool may_become(const TensorMeta& source, const TensorMeta& target) {
  if (source.list_depth != target.list_depth) return false;
  if (source.blank || target.blank) return source.blank;
  return source.dtype == target.dtype && source.weak == target.weak && may_equal(source.shape, target.shape);
}

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), states_(graph.types.size(), State::undefined) {}

  void verify_region(const Region& region, int depth) {
    check(depth <= kMaxNesting, "regions are nested more than {} deep.", kMaxNesting);
    define(region.arguments);
    for (const Node& node : region.nodes) {
      check(node.op != nullptr, "a node has no operator.");
      try {
        verify_node(node, depth);
      } catch (Error& error) {
        error.name_operator(node.op->name);
        throw;
      }
    }
    for (const Value value : region.results) use(value);
    retire(region.arguments);
    for (const Node& node : region.nodes) retire(node.results);
  }

 private:
  enum class State : uint8_t { undefined, visible, retired };

  State& state(Value value) {
    check(static_cast<size_t>(value) < states_.size(), "{} has no type.", value);
    return states_[static_cast<size_t>(value)];
  }

  void define(const std::vector<Value>& values) {
    for (const Value value : values) {
      check(std::exchange(state(value), State::visible) == State::undefined, "{} is defined twice.", value);
      verify_type(graph_.type(value));
    }
  }

  void retire(const std::vector<Value>& values) {
    for (const Value value : values) state(value) = State::retired;
  }

  const TensorMeta& use(Value value) {
    check(state(value) != State::undefined, "{} is used before it is defined.", value);
    check(state(value) != State::retired, "{} is used outside the region that defines it.", value);
    return graph_.type(value);
  }

  void use_as_size(Value value) {
    const TensorMeta& type = use(value);
    check(is_integer(type.dtype) && may_have_one_element(type), "a size must be one integer, but {} is {}.", value,
          type);
  }

  void verify_operand(const Operand& operand, const Parameter& parameter) {
    check(has_kind(operand, parameter.type), "operand {} is of the wrong kind.", parameter.name);
    if (const auto* value = std::get_if<Value>(&operand)) {
      parameter.type == ParameterType::dim ? use_as_size(*value) : void(use(*value));
    } else if (const auto* values = std::get_if<std::vector<Value>>(&operand)) {
      for (const Value item : *values) use(item);
    } else if (const auto* sizes = std::get_if<std::vector<Size>>(&operand)) {
      for (const Size& size : *sizes) {
        if (const auto* item = std::get_if<Value>(&size)) use_as_size(*item);
      }
    } else if (const auto* data = std::get_if<Tensor>(&operand)) {
      verify_type(data->meta());
    }
  }

  void verify_node(const Node& node, int depth) {
    const Schema& op = *node.op;
    check(node.operands.size() == op.parameters.size(), "takes {} operands, but has {}.", op.parameters.size(),
          node.operands.size());
    check(op.result_count == Schema::kAnyNumber || std::ssize(node.results) == op.result_count,
          "gives {} results, but has {}.", op.result_count, node.results.size());
    check(std::ssize(node.regions) == op.region_count, "takes {} regions, but has {}.", op.region_count,
          node.regions.size());
    for (size_t i = 0; i < node.operands.size(); ++i) verify_operand(node.operands[i], op.parameters[i]);
    for (const Region& region : node.regions) verify_region(region, depth + 1);
    define(node.results);
    if (&op == &kIf) verify_if(node);
    if (&op == &kWhile) verify_while(node);
  }

  void verify_condition(Value value) const {
    const TensorMeta& type = graph_.type(value);
    check(type.dtype == DType::boolean && may_have_one_element(type), "the condition must be one bool, but is {}.",
          type);
  }

  void verify_flow(const char* source_name, std::span<const Value> sources, const char* target_name,
                   std::span<const Value> targets) const {
    check(sources.size() == targets.size(), "there are {} {} for {} {}.", sources.size(), source_name, targets.size(),
          target_name);
    for (size_t i = 0; i < sources.size(); ++i) {
      const TensorMeta& source = graph_.type(sources[i]);
      const TensorMeta& target = graph_.type(targets[i]);
      check(may_become(source, target), "number {} is {} among the {}, but {} among the {}.", i, source, source_name,
            target, target_name);
    }
  }

  void verify_if(const Node& node) const {
    verify_condition(std::get<Value>(node.operands[0]));
    for (const Region& branch : node.regions) {
      check(branch.arguments.empty(), "a branch takes no arguments, but one has {}.", branch.arguments.size());
      verify_flow("yielded values", branch.results, "results", node.results);
    }
  }

  void verify_while(const Node& node) const {
    const Region& body = node.regions[0];
    verify_condition(std::get<Value>(node.operands[0]));
    check(!body.results.empty(), "the body must yield the next condition.");
    verify_condition(body.results[0]);
    for (const auto& [name, targets] : {std::pair("arguments", &body.arguments), std::pair("results", &node.results)}) {
      verify_flow("initial values", std::get<std::vector<Value>>(node.operands[1]), name, *targets);
      verify_flow("yielded values", std::span(body.results).subspan(1), name, *targets);
    }
  }

  const Graph& graph_;
  std::vector<State> states_;
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).verify_region(graph.body, 0); }

}  // namespace sampan::ir

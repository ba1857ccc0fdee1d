#include "sampan/ops/node_call.h"

namespace sampan::ops {

std::vector<Argument> arguments_of(const ir::Node& node, FunctionRef<const Tensor&(ir::Value)> tensor_of,
                                   Dim (*to_dim)(const Tensor&)) {
  std::vector<Argument> arguments;
  arguments.reserve(node.operands.size());
  for (const ir::Operand& operand : node.operands) {
    const bool is_dim = node.op->parameters[arguments.size()].type == ir::ParameterType::dim;
    const auto convert = [&]<class T>(const T& held) -> Argument {
      if constexpr (std::is_same_v<T, std::monostate>) {
        return Tensor();
      } else if constexpr (std::is_same_v<T, ir::Value>) {
        return is_dim ? box(to_dim(tensor_of(held))) : box(tensor_of(held));
      } else if constexpr (std::is_same_v<T, int64_t>) {
        return is_dim ? box(Dim(held)) : box(held);
      } else if constexpr (std::is_same_v<T, std::vector<ir::Value>>) {
        TensorList tensors;
        for (const ir::Value value : held) tensors.push_back(tensor_of(value));
        return tensors;
      } else if constexpr (std::is_same_v<T, std::vector<ir::Size>>) {
        Shape dims;
        for (const ir::Size& size : held) {
          const auto* value = std::get_if<ir::Value>(&size);
          dims.push_back(value != nullptr ? to_dim(tensor_of(*value)) : std::get<int64_t>(size));
        }
        return dims;
      } else {
        return box(held);
      }
    };
    arguments.push_back(std::visit(convert, operand));
  }
  return arguments;
}

void note_location(Error& error, const ir::Location& location) {
  if (location) error.add_note("In user code:\n" + to_string(*location));
}

bool condition_holds(const Tensor& condition) {
  check(condition.numel() == 1, "the condition must have one element, but its shape is {}.", condition.shape());
  return condition.as_bool();
}

}  // namespace sampan::ops

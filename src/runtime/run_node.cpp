#include "runtime/run_node.h"

#include "ops/on_gpu.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/node_call.h"

namespace sampan::runtime {

TensorList run_node(const ir::Node& node, Frame& frame, const Context& context) {
  try {
    const ops::Operator& op = ops::operator_of(node);
    const std::vector<ops::Argument> arguments = ops::arguments_of(
        node, [&](ir::Value value) -> const Tensor& { return frame[value]; },
        [](const Tensor& size) { return Dim(size.as_int()); });
    return ops::evaluate(op, {ops::device_for(op, arguments), context.threads}, arguments,
                         ops::infer_outputs(op, arguments));
  } catch (Error& error) {
    note_node(error, node);
    throw;
  }
}

void note_node(Error& error, const ir::Node& node) {
  error.name_operator(node.op->name);
  ops::note_location(error, node.location);
}

}  // namespace sampan::runtime

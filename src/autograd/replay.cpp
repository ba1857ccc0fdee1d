#include "sampan/autograd/replay.h"

#include "sampan/autograd/control_flow.h"
#include "sampan/core/host.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/autocast.h"
#include "sampan/ops/dispatch.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/tracer.h"

namespace sampan::autograd {
namespace {

HostFunction* host_recorder(const ir::Node& node, std::span<const ops::Argument> arguments) {
  if (node.op->name != "host_gradient" || !ops::grad_enabled()) return nullptr;
  return find_host_function(ops::as<Tensor>(arguments[2]));
}

class Replay {
 public:
  explicit Replay(const ir::Graph& graph) : tensors_(graph.types.size()) {}

  TensorList run(const ir::Region& region, const TensorList& arguments) {
    bind(region.arguments, arguments);
    for (const ir::Node& node : region.nodes) {
      const Tracer::LocationScope located(node.location);
      bind(node.results, node.regions.empty() ? call(node) : enter(node));
    }
    return gather(region.results);
  }

 private:
  const Tensor& tensor(ir::Value value) const { return tensors_[static_cast<size_t>(value)]; }

  TensorList gather(const std::vector<ir::Value>& values) const {
    TensorList tensors;
    for (const ir::Value value : values) tensors.push_back(tensor(value));
    return tensors;
  }

  void bind(const std::vector<ir::Value>& values, const TensorList& tensors) {
    check(values.size() == tensors.size(), "the graph expects {} values where there are {}.", values.size(),
          tensors.size());
    for (size_t i = 0; i < values.size(); ++i) tensors_[static_cast<size_t>(values[i])] = tensors[i];
  }

  TensorList call(const ir::Node& node) const {
    try {
      std::vector<ops::Argument> arguments =
          ops::arguments_of(node, [&](ir::Value value) -> const Tensor& { return tensor(value); }, ops::to_dim);
      if (HostFunction* record = host_recorder(node, arguments)) {
        TensorList tensors = ops::as<TensorList>(arguments[0]);
        for (const Tensor& other : ops::as<TensorList>(arguments[1])) tensors.push_back(other);
        return (*record)(tensors);
      }
      return ops::dispatch(ops::operator_of(node), arguments);
    } catch (Error& error) {
      ops::note_location(error, node.location);
      throw;
    }
  }

  TensorList enter(const ir::Node& node) {
    const Tensor condition = tensor(std::get<ir::Value>(node.operands[0]));
    if (node.op == &ir::kIf) {
      return if_else(condition, [&] { return run(node.regions[0], {}); }, [&] { return run(node.regions[1], {}); });
    }
    return while_loop(condition, gather(std::get<std::vector<ir::Value>>(node.operands[1])),
                      [&](const TensorList& values) { return run(node.regions[0], values); });
  }

  std::vector<Tensor> tensors_;
};

}  // namespace

TensorList replay(const ir::Graph& graph, const TensorList& arguments) {
  const ops::NoAutocast settled;
  return Replay(graph).run(graph.body, arguments);
}

ir::Graph retrace(const ir::Graph& graph) {
  const TracerOwner owner;
  const Tracer::Scope tracing(owner.tracer);
  const ops::GradMode recording(true);
  TensorList arguments;
  for (const ir::Value value : graph.body.arguments)
    arguments.push_back(owner.tracer->add_input(graph.type(value), true));
  return owner.tracer->graph(replay(graph, arguments));
}

}  // namespace sampan::autograd

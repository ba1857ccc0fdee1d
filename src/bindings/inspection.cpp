// Looking into graphs and runs, for conversion and its debugging tools.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings/gil.h"
#include "bindings/module.h"
#include "sampan/autograd/replay.h"
#include "sampan/ops/observer.h"
#include "sampan/ops/tape.h"
#include "sampan/runtime/captured_call.h"

namespace sampan::python {
namespace {

// (file, line, function) of the innermost frame, or None.
nb::object describe(const ir::Location& location) {
  if (!location) return nb::none();
  return nb::make_tuple(location->file, location->line, location->function);
}

nb::list describe(const ir::Graph& graph, const std::vector<ir::Value>& values) {
  nb::list described;
  for (const ir::Value value : values) {
    described.append(nb::make_tuple(static_cast<int32_t>(value), to_string(graph.type(value))));
  }
  return described;
}

// (arguments, nodes, results); a node is (operator, operands, results, location, regions).
nb::tuple describe(const ir::Graph& graph, const ir::Region& region) {
  nb::list nodes;
  for (const ir::Node& node : region.nodes) {
    std::vector<ir::Value> operands;
    ir::for_each_use({node.op, node.operands}, [&](ir::Value value) { operands.push_back(value); });
    nb::list regions;
    for (const ir::Region& inner : node.regions) regions.append(describe(graph, inner));
    nodes.append(nb::make_tuple(node.op->name, describe(graph, operands), describe(graph, node.results),
                                describe(node.location), regions));
  }
  return nb::make_tuple(describe(graph, region.arguments), nodes, describe(graph, region.results));
}

nb::object observe(const nb::callable& observer, const nb::callable& work) {
  ops::set_observer([&](const ops::Operator& op, const TensorList& outputs) {
    const GilLock gil;
    call_python(observer, op.name, describe(Tracer::location()), outputs);
  });
  try {
    nb::object result = call_python(work);
    ops::set_observer({});
    return result;
  } catch (...) {
    ops::set_observer({});
    throw;
  }
}

}  // namespace

void bind_inspection(nb::module_& module) {
  using runtime::CapturedCall;
  module.def("describe_graph",
             [](const CapturedCall& call) { return describe(call.function().graph(), call.function().graph().body); });
  module.def("written_inputs", [](const CapturedCall& call) {
    nb::list positions;
    for (const int position : call.function().written()) positions.append(position);
    return positions;
  });
  module.def("replay_graph", [](const CapturedCall& call, const TensorList& inputs) {
    return autograd::replay(call.function().graph(), inputs);
  });
  module.def("observe_operators", observe);

  module.def("is_lost", [](const Tensor& tensor) { return ops::root_of(tensor).impl().value == Tracer::kLostValue; });
  // Unlike `shape`, this needs no block in which the unknown sizes can be seen.
  module.def("known_sizes", [](const Tensor& tensor) {
    nb::list sizes;
    for (const Dim dim : tensor.shape()) sizes.append(dim.known() ? dim.value() : -1);
    return sizes;
  });
  module.def("is_used", [](const Tensor& tensor) {
    Tracer* tracer = Tracer::active();
    check(tracer != nullptr && tensor.impl().tracer.get() == tracer, "this is no value of the graph being built.");
    bool used = false;
    ir::for_each_use({nullptr, {}, {}, {tracer->assemble(tracer->body())}},
                     [&](ir::Value value) { used = used || static_cast<int32_t>(value) == tensor.impl().value; });
    return used;
  });
}

}  // namespace sampan::python

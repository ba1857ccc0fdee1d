// Programs built by hand: choosing the one being built, and running, cloning and saving parts of one.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/arrays.h"
#include "bindings/gil.h"
#include "bindings/module.h"
#include "kernels/transfer.h"
#include "ops/tracing/value_origin.h"
#include "runtime/hand_built.h"
#include "sampan/core/placement.h"
#include "sampan/ir/text.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/views.h"
#include "sampan/runtime/function.h"

namespace sampan::python {
namespace {

PyObject* variable_describer = nullptr;

nb::str line_of(const ir::Location& location) {
  if (!location) return nb::str("");
  const std::string text = format_text("{}:{}", location->file, location->line);
  return nb::str(text.c_str(), text.size());
}

// Puts this thread's tracer aside for the length of a `with` block.
struct Untraced {
  std::shared_ptr<Tracer> outer;
};

class ProgramRun {
 public:
  ProgramRun(const TracerOwner& owner, const TensorList& outputs, bool outputs_only)
      : ProgramRun(runtime::slice_trace(*owner.tracer, outputs, outputs_only)) {}

  const std::vector<size_t>& inputs() const { return inputs_; }

  // Gives None, and runs nothing, if an argument is neither a tensor nor a plain array of the right shape and dtype.
  nb::object operator()(const nb::list& given, bool to_arrays) const {
    const ir::Graph& graph = function_.graph();
    if (given.size() != inputs_.size()) return nb::none();
    const Tracer::Scope eager(nullptr);
    const ops::GradMode off(false);
    TensorList arguments;
    for (const nb::handle object : given) {
      Tensor argument = is_tensor(object) ? unwrap(object) : try_borrow(object);
      const TensorMeta& type = graph.type(graph.body.arguments[arguments.size()]);
      if (!argument.defined() || !argument.has_data() || argument.dtype() != type.dtype ||
          !may_equal(argument.shape(), type.shape)) {
        return nb::none();
      }
      arguments.push_back(is_tensor(object) ? std::move(argument) : on_device(argument, current_device()));
    }
    nb::list results;
    for (const Tensor& result : function_.call(arguments)) results.append(to_arrays ? as_numpy(result) : wrap(result));
    return results;
  }

  // Adds the run to the graph being built.
  TensorList record(const TensorList& arguments) const { return function_.call(arguments); }

 private:
  explicit ProgramRun(runtime::TraceSlice slice)
      : inputs_(std::move(slice.inputs)), function_(std::move(slice.graph), std::move(slice.written)) {}

  std::vector<size_t> inputs_;
  runtime::Function function_;
};

struct TraceCopy {
  std::vector<Tensor> by_value;
};

void bind_building(nb::module_& module) {
  module.def(
      "activate", [](const TracerOwner* owner) { Tracer::activate(owner != nullptr ? owner->tracer : nullptr); },
      nb::arg().none());
  module.def("is_building_program", [] { return Tracer::active() != nullptr && Tracer::active()->hand_built; });
  nb::class_<Untraced>(module, "Untraced")
      .def(nb::init<>())
      .def("__enter__", [](Untraced& self) { self.outer = Tracer::activate(nullptr); })
      .def("__exit__", [](Untraced& self, const nb::args&) { Tracer::activate(std::move(self.outer)); });

  module.def("user_line", [] { return line_of(Tracer::location()); });
  module.def("origin_line", [](const Tensor& value) { return line_of(ops::origin_of(value)); });
  module.def("register_variable_describer", [](nb::handle describe) {
    variable_describer = describe.inc_ref().ptr();
    ops::set_variable_describer([](const Tensor& value) {
      const GilLock gil;
      return nb::cast<std::string>(call_python(variable_describer, value));
    });
  });
  module.def("write_count", [](const Tensor& tensor) { return readable(tensor, "a count").storage()->write_count(); });
}

void bind_trace_queries(nb::module_& module) {
  // The number of a variable in this trace, or -1 if it is not one of its variables.
  module.def("value_number", [](const TracerOwner& owner, const Tensor& tensor) {
    return tensor.impl().tracer == owner.tracer ? tensor.impl().value : -1;
  });
  // Moves whenever a run of the program might do something else.
  module.def("trace_version", [](const TracerOwner& owner) {
    Tracer& tracer = *owner.tracer;
    return tracer.body().region.nodes.size() + tracer.write_count();
  });
  module.def("is_in_region", [] { return Tracer::active() != nullptr && Tracer::active()->block().depth > 0; });
  // For each input: the variable or the captured tensor, its first value, and its latest.
  module.def("trace_inputs", [](const TracerOwner& owner) {
    nb::list inputs;
    for (const Tracer::Input& input : owner.tracer->inputs()) {
      inputs.append(nb::make_tuple(input.outside.defined() ? input.outside : input.stand_in,
                                   static_cast<int32_t>(input.value), input.cell->tensor.impl().value));
    }
    return inputs;
  });
  module.def("trace_text", [](const TracerOwner& owner) { return ir::to_string(owner.tracer->graph({}), true); });
  module.def("trace_operators", [](const TracerOwner& owner) {
    nb::list names;
    for (const ir::Node& node : owner.tracer->body().region.nodes) names.append(std::string(node.op->name));
    return names;
  });
}

}  // namespace

void bind_programs(nb::module_& module) {
  bind_building(module);
  bind_trace_queries(module);
  nb::class_<ProgramRun>(module, "ProgramRun")
      .def(nb::init<const TracerOwner&, const TensorList&, bool>())
      .def_prop_ro("inputs", &ProgramRun::inputs)
      .def("__call__", &ProgramRun::operator())
      .def("record", &ProgramRun::record);
  nb::class_<TraceCopy>(module, "TraceCopy")
      .def("__init__",
           [](TraceCopy* self, const TracerOwner& source, const TracerOwner& target, bool for_test,
              const runtime::TrainingValues& training) {
             new (self) TraceCopy{runtime::copy_trace(*source.tracer, *target.tracer, for_test, training)};
           })
      .def("get", [](const TraceCopy& self, int64_t value) {
        return value >= 0 && value < std::ssize(self.by_value) ? self.by_value[value] : Tensor();
      });
}

}  // namespace sampan::python

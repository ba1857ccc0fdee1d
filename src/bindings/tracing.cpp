// Building graphs, and calling what was built.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/gil.h"
#include "bindings/module.h"
#include "sampan/autograd/control_flow.h"
#include "sampan/ir/text.h"
#include "sampan/runtime/captured_call.h"

namespace sampan::python {
namespace {

// Tracers that `__enter__` has put aside.
thread_local std::vector<std::shared_ptr<Tracer>> outer_tracers;

// A negative size is unknown.
Shape to_spec_shape(const std::vector<int64_t>& sizes) {
  Shape shape;
  for (const int64_t size : sizes) shape.push_back(size < 0 ? Dim::unknown() : Dim(size));
  return shape;
}

TensorList to_operands(const nb::handle objects) {
  TensorList operands;
  for (const nb::handle object : objects) {
    operands.push_back(to_operand(object));
    check(operands.back().defined(), ErrorKind::type, "expected a Tensor or a number, but got {}.", class_name(object));
  }
  return operands;
}

void bind_tracer(nb::module_& module) {
  nb::class_<TracerOwner>(module, "Tracer")
      .def(
          "__init__",
          [](TracerOwner* self, bool hand_built) { (new (self) TracerOwner)->tracer->hand_built = hand_built; },
          nb::arg("hand_built") = false)
      .def("__enter__",
           [](nb::handle_t<TracerOwner> self) {
             outer_tracers.push_back(Tracer::activate(nb::cast<TracerOwner&>(self).tracer));
             return nb::borrow(self);
           })
      .def("__exit__",
           [](TracerOwner&, const nb::args&) {
             check(!outer_tracers.empty(), ErrorKind::precondition, "no tracer was entered on this thread.");
             Tracer::activate(std::move(outer_tracers.back()));
             outer_tracers.pop_back();
           })
      .def("add_input",
           [](TracerOwner& self, const std::vector<int64_t>& shape, nb::handle dtype, bool stop_gradient) {
             const Tracer::Scope active(self.tracer);
             return self.tracer->add_input({to_spec_shape(shape), to_dtype(dtype)}, stop_gradient);
           })
      .def("add_input_for",
           [](TracerOwner& self, const Tensor& example, const std::vector<int64_t>& shape) {
             const Tracer::Scope active(self.tracer);
             return self.tracer->add_input_for(example, to_spec_shape(shape));
           })
      .def("captured",
           [](const TracerOwner& self) {
             TensorList tensors;
             for (const Tracer::Input& input : self.tracer->inputs()) {
               if (input.outside.defined()) tensors.push_back(input.outside);
             }
             return tensors;
           })
      .def("finish", [](TracerOwner& self, const TensorList& outputs) {
        const Tracer::Scope active(self.tracer);
        return runtime::CapturedCall(*self.tracer, outputs);
      });

  nb::class_<runtime::CapturedCall>(module, "CapturedCall")
      .def("text_as_run",
           [](const runtime::CapturedCall& self) { return ir::to_string(self.function().inference().graph()); })
      .def("accepts_aliasing", &runtime::CapturedCall::accepts_aliasing)
      .def("__call__", &runtime::CapturedCall::call)
      .def(
          "text",
          [](const runtime::CapturedCall& self, bool with_source_lines) {
            return ir::to_string(self.function().graph(), with_source_lines);
          },
          nb::arg("with_source_lines") = false);
}

void bind_control_flow(nb::module_& module) {
  using autograd::Branches;
  nb::class_<Branches>(module, "Branches")
      .def(nb::init<const Tensor&>())
      .def("enter", &Branches::enter)
      .def("leave", &Branches::leave)
      .def("finish", [](Branches& self, nb::handle if_true, nb::handle if_false, const autograd::ValueNames& names) {
        return self.finish(to_operands(if_true), to_operands(if_false), names);
      });
  module.def("while_loop",
             [](nb::handle condition, nb::handle initial, const nb::callable& body, const autograd::ValueNames& names) {
               return autograd::while_loop(
                   to_operands(nb::make_tuple(condition)).front(), to_operands(initial),
                   [&](const TensorList& values) { return to_operands(call_python(body, values)); }, names);
             });
  module.def("may_alias", [](const Tensor& a, const Tensor& b) {
    if (Tracer::active() != nullptr) Tracer::active()->may_alias(ops::current(a), ops::current(b));
  });
}

}  // namespace

void bind_tracing(nb::module_& module) {
  bind_tracer(module);
  bind_control_flow(module);
  runtime::Executable::set_interrupt_check([] {
    const GilLock gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

}  // namespace sampan::python

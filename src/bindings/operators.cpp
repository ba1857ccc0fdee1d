// Every operator as a Python function, from its table entry.

#include <deque>

#include "bindings/arguments.h"
#include "bindings/module.h"
#include "sampan/ops/dispatch.h"
#include "sampan/ops/registry.h"

namespace sampan::python {
namespace {

const ops::Operator& operator_of(PyObject* self) { return *static_cast<const ops::Operator*>(PyLong_AsVoidPtr(self)); }

nb::object call(const ops::Operator& op, bool in_place, PyObject* const* given, size_t count) {
  SmallVector<ops::Argument, 12> arguments;
  try {
    check(count <= op.parameters.size(), ErrorKind::type, "takes {} arguments, but got {}.", op.parameters.size(),
          count);
    for (size_t i = 0; i < count; ++i) arguments.push_back(to_argument(op.parameters[i], given[i]));
    for (size_t i = count; i < op.parameters.size(); ++i) {
      std::optional<ops::Argument> preset = op.default_argument != nullptr ? op.default_argument(i) : std::nullopt;
      if (!preset) fail(ErrorKind::type, "the argument {} is missing.", op.parameters[i].name);
      arguments.push_back(std::move(*preset));
    }
  } catch (Error& error) {
    error.name_operator(in_place ? op.twin : op.name);
    throw;
  }
  const ops::Arguments all(arguments.data(), arguments.size());
  TensorList outputs = in_place ? ops::dispatch_in_place(op, all) : ops::dispatch(op, all);
  if (op.result_count == 1) return wrap(std::move(outputs.front()));
  const nb::list list = wrap_all(outputs);
  return op.result_count == ir::Schema::kAnyNumber ? nb::object(list) : nb::object(nb::tuple(list));
}

template <bool InPlace>
PyObject* entry(PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
  return guarded([&] { return call(operator_of(self), InPlace, arguments, static_cast<size_t>(count)); });
}

nb::dict operator_functions() {
  static auto* const definitions = new std::deque<PyMethodDef>;  // functions point into it for as long as they live
  nb::dict functions;
  for (const ops::Operator* op : ops::all_operators()) {
    const nb::object self = nb::steal(PyLong_FromVoidPtr(const_cast<ops::Operator*>(op)));
    for (const auto& [name, function] : {std::pair(op->name, &entry<false>), std::pair(op->twin, &entry<true>)}) {
      if (name.empty()) continue;
      // The names are string literals, so they end in a null.
      definitions->push_back(
          {name.data(), reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function)), METH_FASTCALL});
      functions[definitions->back().ml_name] = nb::steal(PyCFunction_New(&definitions->back(), self.ptr()));
    }
  }
  return functions;
}

}  // namespace

void bind_operators(nb::module_& module) {
  module.def("operator_functions", operator_functions);
  module.def("operator_names", [] {
    nb::list names;
    for (const ops::Operator* op : ops::all_operators()) names.append(nb::str(op->name.data(), op->name.size()));
    return names;
  });
  module.def("count_operators", [](bool enable) {
    nb::dict counts;
    for (const auto& [name, count] : ops::count_operators(enable)) counts[name.c_str()] = count;
    return counts;
  });
}

}  // namespace sampan::python

// Python as the host of a running graph.

#include <nanobind/stl/string.h>

#include "bindings/gil.h"
#include "bindings/host_reference.h"
#include "bindings/module.h"
#include "ops/eager_strides.h"
#include "sampan/core/host.h"
#include "sampan/ops/views.h"

namespace sampan::python {
namespace {

class PythonFunction final : public HostFunction {
 public:
  explicit PythonFunction(nb::object function) : function_(std::move(function)) {}

  TensorList operator()(const TensorList& arguments) override {
    const GilLock gil;
    return nb::cast<TensorList>(call_python(function_.get(), arguments));
  }

 private:
  HostReference function_;
};

std::string describe(const Tensor& value, bool stop_gradient) {
  const GilLock gil;
  value.impl().stop_gradient = stop_gradient;
  const nb::object object = wrap(value);
  const nb::object shown = value.is_weak() ? call_python(object.attr("item")) : object;
  return nb::cast<std::string>(call_python(reinterpret_cast<PyObject*>(&PyUnicode_Type), shown));
}

void write(std::string_view text) {
  const GilLock gil;
  or_sleep_at_exit([&] { nb::print(nb::str(text.data(), text.size()), nb::str("")); });
}

// It grows with each write to the tensor's memory, also one that autograd does not see.
uint64_t count_writes(const Tensor& tensor) {
  const Tensor seen = tensor.is_traced() ? tensor : ops::current(tensor);
  if (seen.is_traced()) return ops::root_of(seen).impl().generation;
  return seen.has_data() ? seen.storage()->write_count() : 0;
}

}  // namespace

void bind_effects(nb::module_& module) {
  host_text() = {describe, write};
  module.def("host_function",
             [](const nb::callable& function) { return make_host_handle(std::make_unique<PythonFunction>(function)); });
  module.def("assign_with_strides",
             [](const Tensor& tensor) { return ops::assign_with_strides(ops::current(tensor)); });
  module.def("count_writes", count_writes);
  module.def("dtype_number", [](nb::handle dtype) { return static_cast<int>(to_dtype(dtype)); });
}

}  // namespace sampan::python

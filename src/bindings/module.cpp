#include "bindings/module.h"

#include "bindings/gil.h"
#include "sampan/ops/execution.h"

namespace sampan::python {
namespace {

PyObject* kept(nb::handle object) { return object.inc_ref().ptr(); }

void bind_registration(nb::module_& module) {
  module.def("register_dtypes", [](const nb::dict& by_name, nb::handle as_dtype) {
    for (int i = 0; i < kDTypeCount; ++i)
      registered().dtypes[i] = kept(by_name[to_string(static_cast<DType>(i)).c_str()]);
    registered().as_dtype = kept(as_dtype);
  });
  module.def("register_size_type", [](nb::handle type) { registered().size_type = kept(type); });
  module.def("register_operand_converter", [](nb::handle function) { registered().as_operand = kept(function); });
}

}  // namespace

Registered& registered() {
  static Registered objects;
  return objects;
}

}  // namespace sampan::python

NB_MODULE(_core, module) {
  using namespace sampan::python;
  nb::set_leak_warnings(false);  // the Tensor type, and what it refers to, live as long as the process
  sampan::ops::LongWork::set_hooks({release_gil, retake_gil});
  bind_errors(module);
  bind_registration(module);
  bind_settings(module);
  bind_profiling(module);
  bind_tensor_type(module);
  bind_operators(module);
  bind_arrays(module);
  bind_numeric_library();
  bind_autograd(module);
  bind_effects(module);
  bind_devices(module);
  bind_training(module);
  bind_optimizers(module);
  bind_distributed(module);
  bind_nccl(module);
  bind_locations(module);
  bind_tracing(module);
  bind_guards(module);  // after the settings that it looks up
  bind_inspection(module);
  bind_models(module);
  bind_programs(module);
}

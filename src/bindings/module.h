#pragma once

// The parts of the module `_core`, each in the file of its name.

#include "bindings/python.h"

namespace sampan::python {

void bind_arrays(nb::module_& module);
void bind_autograd(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_distributed(nb::module_& module);
void bind_effects(nb::module_& module);
void bind_errors(nb::module_& module);
void bind_guards(nb::module_& module);
void bind_inspection(nb::module_& module);
void bind_locations(nb::module_& module);
void bind_models(nb::module_& module);
void bind_nccl(nb::module_& module);
void bind_numeric_library();
void bind_operators(nb::module_& module);
void bind_optimizers(nb::module_& module);
void bind_profiling(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_settings(nb::module_& module);
void bind_tensor_type(nb::module_& module);
void bind_tracing(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace sampan::python

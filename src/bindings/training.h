#pragma once

#include "bindings/python.h"

namespace sampan::python {

void bind_training(nb::module_& module);

}  // namespace sampan::python

#pragma once

#include "bindings/python.h"

namespace sampan::python {

void bind_optimizers(nb::module_& module);

}  // namespace sampan::python

#pragma once

#include "bindings/python.h"

namespace sampan::python {

void bind_distributed(nb::module_& module);
void bind_nccl(nb::module_& module);

}  // namespace sampan::python

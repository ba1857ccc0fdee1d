#pragma once

#include "bindings/python.h"
#include "sampan/ops/operator.h"

namespace sampan::python {

// Raises a TypeError that names the parameter.
ops::Argument to_argument(const ir::Parameter& parameter, nb::handle object);

}  // namespace sampan::python

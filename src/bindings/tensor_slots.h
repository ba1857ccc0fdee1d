#pragma once

#include <vector>

#include "bindings/python.h"

namespace sampan::python {

// Python's arithmetic and comparison operators, which go straight to the dispatcher.
void add_arithmetic_slots(std::vector<PyType_Slot>& slots);
// The attributes that are read too often to be Python properties.
PyGetSetDef* tensor_attributes();
void bind_dims_of(nb::module_& module);

}  // namespace sampan::python

#pragma once

#include "bindings/python.h"

namespace sampan::python {

// `x[key]` and `x[key] = value`.
Tensor get_item(const Tensor& x, nb::handle key);
void set_item(const Tensor& x, nb::handle key, nb::handle value);

}  // namespace sampan::python

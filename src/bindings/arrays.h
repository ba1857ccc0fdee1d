#pragma once

#include "bindings/python.h"

namespace sampan::python {

// A tensor over the memory of a contiguous array, for reading only. Undefined for anything else.
Tensor try_borrow(nb::handle object);
// An array over the memory of a tensor on the host.
nb::object array_over(const Tensor& tensor);
// A tensor that nobody else will use, as an array. It is copied only if it must be.
nb::object as_numpy(const Tensor& tensor);

}  // namespace sampan::python

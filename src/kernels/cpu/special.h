#pragma once

// The special functions that the C library lacks come from the host: under Python, from SciPy.

#include "sampan/core/tensor.h"

namespace sampan::cpu {

// Fills `out` with the function that SciPy calls `name`, of `arguments` broadcast together.
using SpecialFunctions = void (*)(const char* name, const TensorList& arguments, const Tensor& out);

// Until this is called, the operators that need such a function raise.
void set_special_functions(SpecialFunctions functions);

}  // namespace sampan::cpu

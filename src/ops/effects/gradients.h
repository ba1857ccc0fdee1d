#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

inline TensorList fail_without_host_gradient() {
  fail(ErrorKind::unimplemented,
       "the gradient passes through a PyLayer, whose backward is Python code and is not saved with a model.");
}

}  // namespace sampan::ops

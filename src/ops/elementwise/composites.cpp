#include "ops/elementwise/rules.h"
#include "sampan/ops/elementwise.h"

namespace sampan::ops {

Tensor composite_conj(const Tensor& x) { return is_complex(x.dtype()) ? complex_conj(x) : x; }
Tensor composite_real(const Tensor& x) { return is_complex(x.dtype()) ? complex_real(x) : x; }

}  // namespace sampan::ops

#include "ops/creation/rules.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/creation.h"

namespace sampan::ops {

Tensor composite_arange(Dim start, Dim end, Dim step, DType dtype) {
  check(step != 0, "step cannot be zero; start is {} and end is {}.", start, end);
  check(start != -Dim::kLimit && end != -Dim::kLimit && step != -Dim::kLimit, "start, end and step must be above {}.",
        -Dim::kLimit);  // a Dim saturates there
  const Dim count = step == 1 ? end - start : 0 - (start - end) / step;
  return progression(maximum(count, 0), number(start), number(step), dtype);
}

}  // namespace sampan::ops

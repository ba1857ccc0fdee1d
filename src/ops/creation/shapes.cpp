#include "ops/creation/rules.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/creation.h"

namespace sampan::ops {
namespace {

void check_real_number(const char* name, const Tensor& value) {
  check(may_equal(element_count(value.shape()), 1) && !is_complex(value.dtype()),
        "{} must be one real number, but is {}.", name, value.meta());
}

}  // namespace

TensorMeta infer_progression(Dim count, const Tensor& start, const Tensor& step, DType dtype) {
  check_real_number("start", start);
  check_real_number("step", step);
  return {{count}, dtype};
}

Tensor composite_arange(Dim start, Dim end, Dim step, DType dtype) {
  check(step != 0, "step cannot be zero; start is {} and end is {}.", start, end);
  check(start != -Dim::kLimit && end != -Dim::kLimit && step != -Dim::kLimit, "start, end and step must be above {}.",
        -Dim::kLimit);  // a Dim saturates there
  const Dim count = step == 1 ? end - start : 0 - (start - end) / step;
  return progression(maximum(count, 0), number(start), number(step), dtype);
}

TensorMeta infer_arange_length(const Tensor& start, const Tensor& end, const Tensor& step, DType dtype) {
  check_real_number("start", start);
  check_real_number("end", end);
  check_real_number("step", step);
  return {{}, DType::int64};
}

TensorMeta infer_linspace(const Tensor& start, const Tensor& stop, Dim num, DType dtype) {
  check_real_number("start", start);
  check_real_number("stop", stop);
  check(may_be_at_least(num, 0), "num cannot be negative, but is {}.", num);
  return {{num}, dtype};
}

TensorMeta infer_from_dims(const Shape& values) { return {{std::ssize(values)}, DType::int64}; }

}  // namespace sampan::ops

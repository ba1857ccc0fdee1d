#include "ops/creation/rules.h"
#include "ops/operands.h"

namespace sampan::ops {

TensorMeta infer_progression(Dim count, const Tensor& start, const Tensor& step, DType dtype) {
  check_real_number("start", start);
  check_real_number("step", step);
  return {{count}, dtype};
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

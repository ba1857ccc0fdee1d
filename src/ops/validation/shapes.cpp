#include "ops/validation/rules.h"

namespace sampan::ops {

TensorMeta infer_require(const Tensor& x, const Tensor& condition, const std::string& rule) {
  check(condition.dtype() == DType::boolean && may_equal(condition.shape(), x.shape()),
        "the condition must be bool with the shape {}, but is {}.", x.shape(), condition.meta());
  return {x.shape(), x.dtype()};
}

}  // namespace sampan::ops

#include "ops/operands.h"

#include <algorithm>

namespace sampan::ops {

bool may_broadcast_to(const Shape& shape, const Shape& target) {
  const auto spreads = [](Dim size, Dim wanted) { return size == 1 || may_equal(size, wanted); };
  return shape.size() <= target.size() && std::equal(shape.begin(), shape.end(), target.end() - shape.size(), spreads);
}

void check_operand(const char* name, const Tensor& operand, const Shape& shape, DType dtype) {
  if (!operand.defined()) return;
  check(may_equal(operand.shape(), shape) && operand.dtype() == dtype, "{} must be {}{}, but is {}.", name, dtype,
        shape, operand.meta());
}

void check_number(const char* name, const Tensor& operand) {
  check(may_be_one_element(operand), "{} must be one number, but is {}.", name, operand.meta());
}

void check_real_number(const char* name, const Tensor& operand) {
  check(may_be_one_element(operand) && !is_complex(operand.dtype()), "{} must be one real number, but is {}.", name,
        operand.meta());
}

}  // namespace sampan::ops

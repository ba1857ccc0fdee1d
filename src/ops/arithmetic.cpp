#include "sampan/ops/arithmetic.h"

#include "ops/operands.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"

namespace sampan {

Tensor operator+(const Tensor& x, const Tensor& y) { return ops::add(x, y); }
Tensor operator-(const Tensor& x, const Tensor& y) { return ops::subtract(x, y); }
Tensor operator*(const Tensor& x, const Tensor& y) { return ops::multiply(x, y); }
Tensor operator/(const Tensor& x, const Tensor& y) { return ops::divide(x, y); }
Tensor operator-(const Tensor& x) { return ops::negative(x); }

namespace ops {

Tensor number(Dim dim) {
  if (dim.known()) return Tensor::number(dim.value());
  check(Tracer::active() != nullptr, ErrorKind::precondition, "an unknown size was used outside its graph.");
  return Tracer::active()->number(dim);
}

Dim to_dim(const Tensor& integer) {
  check(!is_inexact(integer.dtype()), ErrorKind::type, "a size or an index must be an integer, but this is {}.",
        integer.meta());
  check(may_be_one_element(integer), "a size or an index must be one integer, but this is {}.", integer.meta());
  const Tensor value = current(integer);
  if (value.has_data()) return value.as_int();
  const bool is_int = value.is_weak() && value.dtype() == DType::int64;
  return Tracer::active()->to_dim(is_int ? value : item(cast(value, DType::int64)));
}

}  // namespace ops
}  // namespace sampan

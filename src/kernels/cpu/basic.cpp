#include "kernels/cpu/declared/basic.h"

#include "kernels/cpu/copy.h"

namespace sampan::cpu {

void constant(const Context& context, const Tensor& value, const Tensor& out) { copy(context, value, out); }

void dim_size(const Context& context, const Tensor& x, int64_t axis, const Tensor& out) {
  *out.data<int64_t>() = x.size(axis);
}

void assign(const Context& context, const Tensor& x, const Tensor& out) { copy(context, x, out); }

void cast(const Context& context, const Tensor& x, DType dtype, const Tensor& out) { copy(context, x, out); }

void overwrite(const Context& context, const Tensor& x, const Tensor& value, const Tensor& out) {
  copy(context, value, out);
}

void full(const Context& context, const Shape& shape, const Tensor& value, DType dtype, const Tensor& out) {
  copy(context, value, out);
}

void expand(const Context& context, const Tensor& x, const Shape& shape, const Tensor& out) { copy(context, x, out); }

}  // namespace sampan::cpu

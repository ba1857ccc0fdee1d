#include "kernels/cpu/declared/validation.h"

#include <algorithm>

#include "kernels/cpu/copy.h"

namespace sampan::cpu {

void require(const Context& context, const Tensor& x, const Tensor& condition, const std::string& rule,
             const Tensor& out) {
  const auto* flags = condition.data<uint8_t>();
  const int64_t first = std::find(flags, flags + x.numel(), 0) - flags;
  if (first == x.numel()) return copy(context, x, out);
  const Tensor element = x.alias({}, {{}, x.layout().offset + first});
  if (is_inexact(x.dtype())) fail(ErrorKind::invalid_argument, "{}, but got {}.", rule, element.as_double());
  fail(ErrorKind::invalid_argument, "{}, but got {}.", rule, element.as_int());
}

}  // namespace sampan::cpu

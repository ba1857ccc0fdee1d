#include "ops/promotion.h"

#include <algorithm>
#include <optional>

namespace sampan::ops {
namespace {

enum class Kind : uint8_t { boolean, integer, floating, complex };

Kind kind_of(DType dtype) {
  if (is_complex(dtype)) return Kind::complex;
  if (is_floating(dtype)) return Kind::floating;
  return is_integer(dtype) ? Kind::integer : Kind::boolean;
}

// The later of the two in DType's order, except where that cannot hold the earlier.
DType join(DType a, DType b) {
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (low == DType::uint8 && high == DType::int8) return DType::int16;
  if (low == DType::float16 && high == DType::bfloat16) return DType::float32;
  if (low == DType::float64 && high == DType::complex64) return DType::complex128;
  return high;
}

DType with_number(DType tensor, DType number) {
  if (kind_of(number) <= kind_of(tensor)) return tensor;
  if (is_complex(number)) return join(tensor, DType::complex64);
  return is_floating(number) ? DType::float32 : DType::int64;
}

void check_compatible(DType a, DType b) {
  check(a == b || (is_floating(a) && is_floating(b)) || is_complex(a) || is_complex(b), ErrorKind::type,
        "tensors of dtypes {} and {} cannot be combined: type promotion applies only between floating dtypes, or where "
        "one is complex. Convert one with astype().",
        a, b);
}

}  // namespace

DType promote_types(std::span<const TensorMeta* const> operands, bool integers_as_float) {
  std::optional<DType> with_axes;
  std::optional<DType> zero_d;
  std::optional<DType> weak;
  for (const TensorMeta* operand : operands) {
    std::optional<DType>& rank = operand->weak ? weak : (operand->shape.empty() ? zero_d : with_axes);
    if (&rank == &with_axes && with_axes) check_compatible(*with_axes, operand->dtype);
    rank = join(rank.value_or(operand->dtype), operand->dtype);
  }
  if (!with_axes && !zero_d) {
    const DType dtype = weak.value_or(DType::boolean);
    return integers_as_float && !is_inexact(dtype) ? DType::float64 : dtype;
  }
  DType dtype = with_axes.value_or(zero_d.value_or(DType::boolean));
  if (zero_d && kind_of(*zero_d) != kind_of(dtype)) dtype = join(dtype, *zero_d);
  if (weak) dtype = with_number(dtype, *weak);
  return integers_as_float && !is_inexact(dtype) ? DType::float32 : dtype;
}

}  // namespace sampan::ops

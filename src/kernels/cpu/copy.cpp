#include "kernels/cpu/copy.h"

#include <cstring>

#include "kernels/cpu/bfloat16_loops.h"
#include "kernels/cpu/strided_loop.h"
#include "kernels/cpu/transposing_copy.h"
#include "sampan/core/element_types.h"
#include "sampan/core/windows.h"

namespace sampan::cpu {
namespace {

template <size_t Size>
void move_row(const std::byte* source, int64_t source_step, std::byte* target, int64_t target_step, int64_t count) {
  if (source_step == Size && target_step == Size) {
    std::memcpy(target, source, count * Size);
  } else if (source_step == 0 && target_step == Size) {
    std::byte value[Size];
    std::memcpy(value, source, Size);
    for (int64_t i = 0; i < count; ++i) std::memcpy(target + i * Size, value, Size);
  } else if (source_step == -static_cast<int64_t>(Size) && target_step == Size) {
    for (int64_t i = 0; i < count; ++i) std::memcpy(target + i * Size, source - i * Size, Size);
  } else {
    for (int64_t i = 0; i < count; ++i) std::memcpy(target + i * target_step, source + i * source_step, Size);
  }
}

template <class From, class To>
void convert_row(const std::byte* source, int64_t source_step, std::byte* target, int64_t target_step, int64_t count) {
  if (source_step == 0 && count > 0) {
    const To value = convert<To>(*reinterpret_cast<const From*>(source));
    return move_row<sizeof(To)>(reinterpret_cast<const std::byte*>(&value), 0, target, target_step, count);
  }
  // Only conversions with float32, and of integers with int64, are common enough to be given a vectorised loop.
  if constexpr (std::is_same_v<From, float> || std::is_same_v<To, float> ||
                (std::is_integral_v<From> && std::is_integral_v<To> && (sizeof(From) == 8 || sizeof(To) == 8))) {
    if (source_step == sizeof(From) && target_step == sizeof(To)) {
      const auto* __restrict from = reinterpret_cast<const From*>(source);
      auto* __restrict to = reinterpret_cast<To*>(target);
      if constexpr (std::is_same_v<From, BFloat16>) {
        SAMPAN_SELECT(widen_bfloat16)(reinterpret_cast<const uint16_t*>(from), to, count);
      } else if constexpr (std::is_same_v<To, BFloat16>) {
        SAMPAN_SELECT(narrow_to_bfloat16)(from, reinterpret_cast<uint16_t*>(to), count);
      } else {
        for (int64_t i = 0; i < count; ++i) to[i] = convert<To>(from[i]);
      }
      return;
    }
  }
  for (; count > 0; --count, source += source_step, target += target_step) {
    *reinterpret_cast<To*>(target) = convert<To>(*reinterpret_cast<const From*>(source));
  }
}

// Rows this short cost more to find than to copy, so many of them are copied a column at a time.
bool has_short_rows(const Tensor& source, const Tensor& target) {
  constexpr int64_t kShortRow = 4;
  constexpr int64_t kManyElements = 1024;
  if (target.numel() < kManyElements || target.size(-1) == 1 || target.size(-1) > kShortRow) return false;
  if (source.rank() != target.rank() || source.numel() == 1) return false;
  return source.size(-1) != target.size(-1) || !source.is_contiguous() || !target.is_contiguous();
}

}  // namespace

ConvertRow row_converter(DType from, DType to) {
  return visit_dtype(from, [&]<class From>() {
    return visit_dtype(to, []<class To>() -> ConvertRow {
      if constexpr (std::is_same_v<From, To>) {
        return move_row<sizeof(To)>;
      } else {
        return convert_row<From, To>;
      }
    });
  });
}

void copy(const Context& context, const Tensor& source, const Tensor& target) {
  const ConvertRow convert = row_converter(source.dtype(), target.dtype());
  if (target.numel() == 1) return convert(source.bytes(), 0, target.bytes(), 0, 1);
  if (transposing_copy(context, source, target)) return;
  if (has_short_rows(source, target)) {
    const int64_t last = target.rank() - 1;
    for (int64_t column = 0; column < target.size(last); ++column) {
      copy(context, narrowed(source, last, column % source.size(last), 1), narrowed(target, last, column, 1));
    }
    return;
  }
  const StridedLoop loop(target.shape(), {&source, &target});
  loop.run(context, kCopyGrainBytes / item_size(target.dtype()), [&](std::byte* const* rows, int64_t count) {
    convert(rows[0], loop.step(0), rows[1], loop.step(1), count);
  });
}

Tensor contiguous_as(const Context& context, const Tensor& source, DType dtype) {
  if (source.is_contiguous() && source.dtype() == dtype) return source;
  Tensor result = Tensor::empty(source.shape(), dtype, source.device());
  copy(context, source, result);
  return result;
}

void copy_unless_in_place(const Context& context, const Tensor& x, const Tensor& out) {
  if (x.bytes() != out.bytes()) copy(context, x, out);
}

}  // namespace sampan::cpu

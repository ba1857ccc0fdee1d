#pragma once

#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// The least that is worth a thread.
inline constexpr int64_t kCopyGrainBytes = 128 << 10;

// Writes `source`, broadcast to the shape of `target` and converted to its dtype. Either may be strided.
// They must not overlap. With a 0-D source this fills.
void copy(const Context& context, const Tensor& source, const Tensor& target);

// `source` itself if it is contiguous and of that dtype, else a copy that is.
Tensor contiguous_as(const Context& context, const Tensor& source, DType dtype);

// For a kernel that updates `x` into `out`, which its in-place twin makes the same tensor.
void copy_unless_in_place(const Context& context, const Tensor& x, const Tensor& out);

// Converts `count` elements. Steps are in bytes; the source's may be zero.
using ConvertRow = void (*)(const std::byte* source, int64_t source_step, std::byte* target, int64_t target_step,
                            int64_t count);
ConvertRow row_converter(DType from, DType to);

}  // namespace sampan::cpu

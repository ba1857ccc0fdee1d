#pragma once

#include <cstdint>

#include "sampan/core/dim.h"
#include "sampan/core/error.h"
#include "sampan/core/small_vector.h"

namespace sampan {

using Shape = SmallVector<Dim, 6>;
using IntList = SmallVector<int64_t, 6>;

inline constexpr int64_t kMaxRank = 32;

bool is_known(const Shape& shape);
Dim element_count(const Shape& shape);
bool may_equal(const Shape& a, const Shape& b);

// Only for a known shape.
IntList to_ints(const Shape& shape);
Shape to_shape(const IntList& sizes);
IntList contiguous_strides(const Shape& shape);

// NumPy's rule; raises where the shapes do not fit.
Shape broadcast_shapes(const Shape& a, const Shape& b);

// `axis` counted from the front. A 0-D tensor takes 0 and -1, as in Paddle.
int64_t normalize_axis(int64_t axis, int64_t rank);
// As `normalize_axis`, for an operator that needs a real axis: a 0-D tensor has none.
int64_t existing_axis(int64_t axis, int64_t rank, ErrorKind kind = ErrorKind::invalid_argument);
// A bit for each of `axes`. Raises if one is out of range or named twice.
uint64_t axis_bits(const IntList& axes, int64_t rank);
constexpr bool has_axis(uint64_t bits, int64_t axis) { return ((bits >> axis) & 1U) != 0; }

}  // namespace sampan

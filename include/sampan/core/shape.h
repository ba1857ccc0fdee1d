#pragma once

#include <cstdint>

#include "sampan/core/dim.h"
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

}  // namespace sampan

#pragma once

// Which element an index names, and what becomes of a value that is scattered onto another.

#include "kernels/formulas/reduction.h"

namespace sampan::formulas {

// A negative index counts from the end.
SAMPAN_FORMULA bool is_in_range(Size index, Size size) { return index >= -size && index < size; }
SAMPAN_FORMULA Size from_front(Size index, Size size) { return index < 0 ? index + size : index; }

// An id or a label names a class, so a negative one is a mistake.
SAMPAN_FORMULA bool is_class(Size id, Size classes) { return id >= 0 && id < classes; }

// The element of an axis that padding repeats at `position`, which may lie outside it. By default that is the nearest.
SAMPAN_FORMULA Size padding_source(Size position, Size size, bool reflects, bool wraps) {
  if (wraps) return (position % size + size) % size;
  const Size nearest = position < 0 ? 0 : (position < size ? position : size - 1);
  return reflects ? 2 * nearest - position : nearest;
}

enum class Combine : int { assign, add, multiply, minimum, maximum };

// For all but `assign`. Of equal extremes, such as the two zeros, the old one stays.
template <Combine How, class V>
SAMPAN_FORMULA V combined(V old, V value) {
  if constexpr (How == Combine::add) {
    return Sum::merge(old, value);
  } else if constexpr (How == Combine::multiply) {
    return Product::merge(old, value);
  } else if constexpr (How == Combine::minimum) {
    return Minimum::merge(value, old);
  } else {
    return Maximum::merge(value, old);
  }
}

}  // namespace sampan::formulas

#pragma once

// Every dtype is sorted as unsigned keys that have its order, with NaN last.

#include "kernels/formulas/basics.h"

namespace sampan::formulas {

template <class Unsigned, class T>
SAMPAN_FORMULA Unsigned float_key(T value) {
  constexpr Unsigned kSign = Unsigned{1} << (8 * sizeof(Unsigned) - 1);
  const auto bits = same_bits<Unsigned>(value + T{0});  // the sum turns -0.0 into 0.0
  const Unsigned flips = (Unsigned{0} - bits / kSign) | kSign;
  return value != value ? ~Unsigned{0} : bits ^ flips;
}

// Keys of different types do not compare.
template <class T>
SAMPAN_FORMULA Bits sort_key(T value) {
  if constexpr (kSame<T, float>) {
    return float_key<Word>(value);
  } else if constexpr (kSame<T, double>) {
    return float_key<Bits>(value);
  } else {
    return static_cast<Bits>(static_cast<Size>(value)) ^ (Bits{1} << 63);
  }
}

// The position breaks ties, which makes a sort stable in either direction.
struct alignas(16) SortEntry {
  Bits key;
  Size position;

  bool operator<(const SortEntry& other) const {
    return key < other.key || (key == other.key && position < other.position);
  }
};

template <class T>
SAMPAN_FORMULA SortEntry sort_entry(T value, Size position, bool descending) {
  return {sort_key(value) ^ (descending ? ~Bits{0} : 0), position};
}

}  // namespace sampan::formulas

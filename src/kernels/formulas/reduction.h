#pragma once

// The ways to merge two values, for reductions, scans and scatters, and the rules by which an extreme is found.

#include "kernels/formulas/basics.h"

namespace sampan::formulas {

// Integers are added and multiplied without a sign, so that they wrap.
struct Sum {
  template <class T>
  SAMPAN_FORMULA static T neutral() {
    return T(0);
  }
  template <class V>
  SAMPAN_FORMULA static V merge(V a, V b) {
    if constexpr (kIsInteger<V>) {
      return static_cast<V>(static_cast<Bits>(a) + static_cast<Bits>(b));
    } else {
      return a + b;
    }
  }
};

struct Product {
  template <class T>
  SAMPAN_FORMULA static T neutral() {
    return T(1);
  }
  template <class V>
  SAMPAN_FORMULA static V merge(V a, V b) {
    if constexpr (kIsInteger<V>) {
      return static_cast<V>(static_cast<Bits>(a) * static_cast<Bits>(b));
    } else {
      return a * b;
    }
  }
};

// In these two a NaN on either side stays. T is floating, bool, or a signed integer.
struct Maximum {
  template <class T>
  SAMPAN_FORMULA static T neutral() {
    if constexpr (kIsFloat<T>) {
      return -infinity<T>();
    } else {
      return kSame<T, bool> ? T{} : static_cast<T>(Bits{1} << (8 * sizeof(T) - 1));
    }
  }
  template <class V>
  SAMPAN_FORMULA static V merge(V a, V b) {
    return a != a ? a : (a > b ? a : b);
  }
  template <class T>
  SAMPAN_FORMULA static bool is_within(T x, T bound) {
    return x <= bound;
  }
};

struct Minimum {
  template <class T>
  SAMPAN_FORMULA static T neutral() {
    if constexpr (kIsFloat<T>) {
      return infinity<T>();
    } else {
      return static_cast<T>(~Bits{0} >> (65 - 8 * sizeof(T)));
    }
  }
  template <class V>
  SAMPAN_FORMULA static V merge(V a, V b) {
    return a != a ? a : (a < b ? a : b);
  }
  template <class T>
  SAMPAN_FORMULA static bool is_within(T x, T bound) {
    return x >= bound;
  }
};

struct LogSumExp {
  template <class T>
  SAMPAN_FORMULA static T neutral() {
    return -infinity<T>();
  }
  template <class T>
  SAMPAN_FORMULA static T merge(T a, T b) {
    const T gap = a == b ? T(0) : fabs(a - b);  // equal infinities have no difference
    return (a < b ? b : a) + log1p(exp(-gap));
  }
};

template <class T>
SAMPAN_FORMULA T next_in_recurrence(T before, T factor, T term) {
  return term + factor * before;
}

// Whether a later `value` takes the place of `best`, for Maximum or Minimum. A NaN counts as the most extreme. Of equal
// ones `argmax` keeps the first, and `cummax` the last.
template <class Extreme, class T>
SAMPAN_FORMULA bool replaces_first_extreme(T value, T best) {
  return !Extreme::is_within(value, best) && best == best;
}
template <class T>
SAMPAN_FORMULA bool replaces_last_extreme(bool largest, T value, T best) {
  return value != value || (largest ? value >= best : value <= best);
}

}  // namespace sampan::formulas

#pragma once

#include <cstdint>

#include "sampan/core/error.h"
#include "sampan/core/shape.h"

namespace sampan {

// The axes that a reduction removes.
class AxisSet {
 public:
  AxisSet() = default;
  // An empty list means every axis. Raises on an axis that is out of range or named twice.
  AxisSet(const IntList& axes, int64_t rank) : bits_(axes.empty() ? ~uint64_t{0} : 0) {
    for (const int64_t given : axes) {
      const int64_t axis = normalize_axis(given, rank);
      check(!contains(axis), "axis {} appears more than once in {}.", axis, axes);
      insert(axis);
    }
  }

  // Those along which `smaller` is broadcast to a tensor of `rank`.
  static AxisSet of_broadcast(const Shape& smaller, int64_t rank) {
    AxisSet axes;
    const int64_t added = rank - std::ssize(smaller);
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (axis < added || smaller[axis - added] == 1) axes.insert(axis);
    }
    return axes;
  }

  bool contains(int64_t axis) const { return ((bits_ >> axis) & 1) != 0; }
  void insert(int64_t axis) { bits_ |= uint64_t{1} << axis; }

  Shape result_shape(const Shape& shape, bool keepdim) const {
    Shape result;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (!contains(axis) || keepdim) result.push_back(contains(axis) ? Dim(1) : shape[axis]);
    }
    return result;
  }

  // How many elements go into each result.
  Dim count(const Shape& shape) const {
    Dim product = 1;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (contains(axis)) product = product * shape[axis];
    }
    return product;
  }

 private:
  uint64_t bits_ = 0;
};

}  // namespace sampan

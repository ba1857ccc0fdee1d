#include "sampan/core/shape.h"

#include <algorithm>

namespace sampan {
namespace {

int64_t counted_from_front(int64_t axis, int64_t axes, int64_t rank, ErrorKind kind) {
  check(axis >= -axes && axis < axes, kind, "axis {} is out of range for a {}-D tensor; it must be in [{}, {}).", axis,
        rank, -axes, axes);
  return axis < 0 ? axis + axes : axis;
}

}  // namespace

bool is_known(const Shape& shape) {
  return std::all_of(shape.begin(), shape.end(), [](Dim dim) { return dim.known(); });
}

Dim element_count(const Shape& shape) {
  Dim count = 1;
  for (const Dim dim : shape) count = count * dim;
  return count;
}

bool may_equal(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](Dim x, Dim y) { return may_equal(x, y); });
}

IntList to_ints(const Shape& shape) {
  IntList sizes;
  for (const Dim dim : shape) sizes.push_back(dim.value());
  return sizes;
}

Shape to_shape(const IntList& sizes) { return {sizes.begin(), sizes.end()}; }

IntList contiguous_strides(const Shape& shape) {
  IntList strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis].value(), 1);
  }
  return strides;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (a == b) return a;
  Shape result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const Dim x = back <= a.size() ? a[a.size() - back] : 1;
    const Dim y = back <= b.size() ? b[b.size() - back] : 1;
    check(x == 1 || y == 1 || may_equal(x, y),
          "the shapes {} and {} cannot be broadcast together: sizes {} and {} differ, and neither is 1.", a, b, x, y);
    result[result.size() - back] = broadcast(x, y);
  }
  return result;
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  return counted_from_front(axis, std::max<int64_t>(rank, 1), rank, ErrorKind::invalid_argument);
}

int64_t existing_axis(int64_t axis, int64_t rank, ErrorKind kind) { return counted_from_front(axis, rank, rank, kind); }

uint64_t axis_bits(const IntList& axes, int64_t rank) {
  check(rank <= kMaxRank, "a tensor has at most {} dimensions, but this one would have {}.", kMaxRank, rank);
  uint64_t bits = 0;
  for (const int64_t item : axes) {
    const int64_t axis = normalize_axis(item, rank);
    check(!has_axis(bits, axis), "axis {} is named twice in {}.", axis, axes);
    bits |= uint64_t{1} << axis;
  }
  return bits;
}

}  // namespace sampan

#pragma once

// The arithmetic of cutting work into blocks, and into a part for each thread.

#include <cstdint>

namespace sampan::cpu {

constexpr int64_t divide_up(int64_t value, int64_t by) { return (value + by - 1) / by; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return divide_up(value, multiple) * multiple; }

// How many items of `size` elements each make up `elements`; at least one.
constexpr int64_t items_in(int64_t elements, int64_t size) { return elements / (size > 1 ? size : 1) + 1; }

// The size of the fewest equal blocks of about `limit` or less that cover `size`, as a multiple of `unit`.
constexpr int64_t even_block(int64_t size, int64_t limit, int64_t unit = 1) {
  return size <= limit ? round_up(size, unit) : round_up(divide_up(size, divide_up(size, limit)), unit);
}

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

// Piece `index` of [0, size) cut into `parts` at multiples of `unit`.
constexpr Range part_of(int64_t size, int64_t parts, int64_t index, int64_t unit = 1) {
  if (parts == 1) return {0, size};
  const int64_t units = divide_up(size, unit);
  const int64_t end = units * (index + 1) / parts * unit;
  return {units * index / parts * unit, end < size ? end : size};
}

}  // namespace sampan::cpu

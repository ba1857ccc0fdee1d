#pragma once

// The unit of elementwise work: one operator, in one compute type, over a run of consecutive elements.

#include <cstdint>

namespace sampan::cpu {

struct TileInput {
  const void* data;
  bool repeats;  // `data` is one element, which stands for all
};

// `count` is positive, and `attributes` are the operator's float arguments.
// `out` may be exactly an input, but may not overlap one otherwise.
using TileFunction = void(const TileInput* inputs, const double* attributes, void* out, int64_t count);
using Tile = TileFunction*;

}  // namespace sampan::cpu

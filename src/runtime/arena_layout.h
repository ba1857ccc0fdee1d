#pragma once

#include <cstddef>
#include <span>

namespace sampan::runtime {

// Memory that is in use from step `first` to step `last`, both included.
struct LiveRange {
  size_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
  size_t offset = 0;
};

// Gives each range an aligned offset such that no two that are live together overlap, and returns the arena's size.
// The ranges must be in order of `first`.
size_t lay_out_arena(std::span<LiveRange* const> ranges);

}  // namespace sampan::runtime

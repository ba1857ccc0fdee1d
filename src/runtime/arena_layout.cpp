#include "runtime/arena_layout.h"

#include <map>
#include <memory_resource>

#include "core/gaps.h"
#include "sampan/core/allocator.h"
#include "sampan/core/error.h"

namespace sampan::runtime {
namespace {

size_t aligned(size_t bytes) {
  return (bytes / Allocator::kAlignment + (bytes % Allocator::kAlignment != 0 || bytes == 0 ? 1 : 0)) *
         Allocator::kAlignment;
}

// The best fit among the gaps, or else the arena grows at its `end`.
size_t place(size_t bytes, Gaps<size_t>& gaps, size_t& end) {
  if (const auto offset = gaps.take(bytes)) return *offset;
  const auto last = gaps.ending_at(end);
  gaps.cut(last, last.size);
  check(!__builtin_add_overflow(last.start, bytes, &end), ErrorKind::out_of_memory,
        "the graph's tensors are too large.");
  return last.start;
}

}  // namespace

size_t lay_out_arena(std::span<LiveRange* const> ranges) {
  std::pmr::monotonic_buffer_resource memory;
  Gaps<size_t> gaps(&memory);
  std::pmr::multimap<size_t, const LiveRange*> by_last(&memory);
  size_t end = 0;
  for (LiveRange* range : ranges) {
    for (auto ended = by_last.begin(); ended != by_last.end() && ended->first < range->first;) {
      gaps.add(ended->second->offset, aligned(ended->second->bytes));
      ended = by_last.erase(ended);
    }
    range->offset = place(aligned(range->bytes), gaps, end);
    by_last.emplace(range->last, range);
  }
  return end;
}

}  // namespace sampan::runtime

#include "runtime/arena_layout.h"

#include <map>
#include <memory_resource>
#include <set>

#include "sampan/core/allocator.h"
#include "sampan/core/error.h"

namespace sampan::runtime {
namespace {

size_t aligned(size_t bytes) {
  return (bytes / Allocator::kAlignment + (bytes % Allocator::kAlignment != 0 || bytes == 0 ? 1 : 0)) *
         Allocator::kAlignment;
}

// Best fit, with neighbouring gaps merged.
class Gaps {
 public:
  explicit Gaps(std::pmr::memory_resource* memory) : by_offset_(memory), by_size_(memory) {}

  size_t end = 0;

  size_t take(size_t bytes) {
    const auto best = by_size_.lower_bound({bytes, 0});
    if (best != by_size_.end()) {
      const auto [size, offset] = *best;
      remove(by_offset_.find(offset));
      if (size > bytes) add(offset + bytes, size - bytes);
      return offset;
    }
    size_t offset = end;
    if (!by_offset_.empty() && by_offset_.rbegin()->first + by_offset_.rbegin()->second == end) {
      offset = by_offset_.rbegin()->first;
      remove(std::prev(by_offset_.end()));
    }
    check(!__builtin_add_overflow(offset, bytes, &end), ErrorKind::out_of_memory, "the graph's tensors are too large.");
    return offset;
  }

  void give_back(size_t offset, size_t bytes) {
    if (const auto next = by_offset_.find(offset + bytes); next != by_offset_.end()) bytes += remove(next);
    if (auto previous = by_offset_.lower_bound(offset); previous != by_offset_.begin()) {
      if (--previous; previous->first + previous->second == offset) {
        offset = previous->first;
        bytes += remove(previous);
      }
    }
    add(offset, bytes);
  }

 private:
  void add(size_t offset, size_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  size_t remove(std::pmr::map<size_t, size_t>::iterator gap) {
    const size_t bytes = gap->second;
    by_size_.erase({bytes, gap->first});
    by_offset_.erase(gap);
    return bytes;
  }

  std::pmr::map<size_t, size_t> by_offset_;
  std::pmr::set<std::pair<size_t, size_t>> by_size_;
};

}  // namespace

size_t lay_out_arena(std::span<LiveRange* const> ranges) {
  std::pmr::monotonic_buffer_resource memory;
  Gaps gaps(&memory);
  std::pmr::multimap<size_t, const LiveRange*> by_last(&memory);
  for (LiveRange* range : ranges) {
    for (auto ended = by_last.begin(); ended != by_last.end() && ended->first < range->first;) {
      gaps.give_back(ended->second->offset, aligned(ended->second->bytes));
      ended = by_last.erase(ended);
    }
    range->offset = gaps.take(aligned(range->bytes));
    by_last.emplace(range->last, range);
  }
  return gaps.end;
}

}  // namespace sampan::runtime

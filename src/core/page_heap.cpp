#include "core/page_heap.h"

#include <algorithm>
#include <new>

#include "core/system.h"

namespace sampan {
namespace {

// Blocks merge only where they are neighbours, so addresses are mapped well ahead of need.
constexpr size_t kMappedAhead = size_t{256} << 20;

}  // namespace

size_t PageHeap::rounded(size_t bytes) {
  static const size_t page = system::page_size();
  return (bytes + page - 1) & ~(page - 1);
}

void* PageHeap::take_kept(size_t size) {
  const auto best = by_size_.lower_bound({size, nullptr});
  if (best == by_size_.end()) return nullptr;
  const auto [room, start] = *best;
  remove(by_address_.find(start));
  if (room > size) keep(start + size, room - size);
  return start;
}

void* PageHeap::take_fresh(size_t size) {
  const auto last = gap_before(untouched_);
  const size_t reused = last != by_address_.end() && last->second < size ? last->second : 0;
  // A gap that is a little too small, as when a small block has come to lie in it, would otherwise double the memory.
  if (!by_size_.empty() && by_size_.rbegin()->first > std::max(size / 2, reused)) {
    std::byte* const outgrown = by_size_.rbegin()->second;
    system::unmap_pages(outgrown, remove(by_address_.find(outgrown)));
  }
  if (size - reused <= untouched_bytes_) {
    if (reused > 0) remove(last);
    untouched_bytes_ -= size - reused;
    return std::exchange(untouched_, untouched_ + (size - reused)) - reused;
  }
  if (untouched_bytes_ > 0) system::unmap_pages(untouched_, std::exchange(untouched_bytes_, 0));
  for (const size_t ahead : {kMappedAhead, size_t{0}}) {
    if (auto* const block = static_cast<std::byte*>(system::map_pages(size + ahead))) {
      untouched_ = block + size;
      untouched_bytes_ = ahead;
      return block;
    }
  }
  return nullptr;
}

void PageHeap::keep(void* block, size_t size) noexcept {
  auto* start = static_cast<std::byte*>(block);
  if (const auto next = by_address_.find(start + size); next != by_address_.end()) size += remove(next);
  if (const auto previous = gap_before(start); previous != by_address_.end()) {
    start = previous->first;
    size += remove(previous);
  }
  try {
    by_address_.emplace(start, size);
    by_size_.emplace(size, start);
    kept_ += size;
  } catch (const std::bad_alloc&) {
    by_address_.erase(start);
    system::unmap_pages(start, size);
  }
}

void PageHeap::shrink_to(size_t bytes) noexcept {
  while (kept_ > bytes) {
    const auto [size, start] = *by_size_.begin();
    const size_t excess = std::min(size, rounded(kept_ - bytes));
    remove(by_address_.find(start));
    system::unmap_pages(start + (size - excess), excess);
    if (excess < size) keep(start, size - excess);
  }
}

size_t PageHeap::remove(Gaps::iterator gap) noexcept {
  const size_t size = gap->second;
  by_size_.erase({size, gap->first});
  by_address_.erase(gap);
  kept_ -= size;
  return size;
}

PageHeap::Gaps::iterator PageHeap::gap_before(std::byte* address) {
  auto gap = by_address_.lower_bound(address);
  if (gap == by_address_.begin()) return by_address_.end();
  --gap;
  return gap->first + gap->second == address ? gap : by_address_.end();
}

}  // namespace sampan

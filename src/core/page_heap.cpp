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

void* PageHeap::take_kept(size_t size) { return kept_.take(size).value_or(nullptr); }

void* PageHeap::take_fresh(size_t size) {
  const auto last = kept_.ending_at(untouched_);
  const size_t reused = last.size < size ? last.size : 0;
  // A gap that is a little too small, as when a small block has come to lie in it, would otherwise double the memory.
  if (const auto outgrown = kept_.largest(); outgrown.size > std::max(size / 2, reused)) {
    kept_.cut(outgrown, outgrown.size);
    system::unmap_pages(outgrown.start, outgrown.size);
  }
  if (size - reused <= untouched_bytes_) {
    if (reused > 0) kept_.cut(last, reused);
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
  try {
    kept_.add(static_cast<std::byte*>(block), size);
  } catch (const std::bad_alloc&) {
    system::unmap_pages(block, size);
  }
}

void PageHeap::shrink_to(size_t bytes) noexcept {
  while (kept_bytes() > bytes) {
    const auto gap = kept_.smallest();
    const size_t excess = std::min(gap.size, rounded(kept_bytes() - bytes));
    kept_.cut(gap, excess);
    system::unmap_pages(gap.start + (gap.size - excess), excess);
  }
}

}  // namespace sampan

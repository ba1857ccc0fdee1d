#pragma once

#include <cstddef>

#include "core/gaps.h"

namespace sampan {

// Large blocks, in whole pages. Freed ones are kept, since fresh pages cost more than most kernels, and are merged with
// their neighbours, so that memory freed at one size serves every other. Not safe for threads.
class PageHeap {
 public:
  // What a block of this many bytes takes. The other functions want such a size.
  static size_t rounded(size_t bytes);

  // From the smallest kept gap that has room, or null.
  void* take_kept(size_t size);
  // Null when there is not that much memory.
  void* take_fresh(size_t size);
  void keep(void* block, size_t size) noexcept;
  // Gives gaps back to the system, the smallest first, until no more than `bytes` are kept.
  void shrink_to(size_t bytes) noexcept;

  size_t kept_bytes() const { return kept_.total_size(); }

 private:
  Gaps<std::byte*> kept_;
  // Addresses that are mapped and were never given out, and so take no memory.
  std::byte* untouched_ = nullptr;
  size_t untouched_bytes_ = 0;
};

}  // namespace sampan

#include "sampan/core/allocator.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>

#include "core/page_heap.h"
#include "core/poison.h"
#include "core/system.h"
#include "sampan/core/error.h"
#include "sampan/core/gpu.h"

namespace sampan {
namespace {

// Keeps what is freed: small blocks in lists by size, four sizes to a doubling, and large ones in a heap.
class HostAllocator final : public Allocator {
 public:
  static HostAllocator& instance() {
    // Never destroyed: tensors may outlive static destructors.
    static HostAllocator* const allocator = [] {
      const auto unlock = [] { instance().mutex_.unlock(); };
      system::on_fork([] { instance().mutex_.lock(); }, unlock, unlock);
      return new HostAllocator;
    }();
    return *allocator;
  }

  void* allocate(size_t bytes) override {
    check(bytes <= kLargestBlock, ErrorKind::out_of_memory, "cannot allocate {} bytes of host memory.", bytes);
    const size_t size = block_size(bytes);
    const std::lock_guard lock(mutex_);
    void* block = size > kLargestListed ? heap_.take_kept(size) : pop(class_of(size));
    if (block == nullptr) block = allocate_fresh(size);
    check(block != nullptr, ErrorKind::out_of_memory, "cannot allocate {} bytes of host memory; tensors hold {} bytes.",
          bytes, statistics_.live_bytes);
    ++statistics_.allocations;
    statistics_.live_bytes += size;
    statistics_.peak_live_bytes = std::max(statistics_.peak_live_bytes, statistics_.live_bytes);
    ASAN_POISON_MEMORY_REGION(block, size);
    ASAN_UNPOISON_MEMORY_REGION(block, std::max(bytes, sizeof(FreeBlock)));
    return block;
  }

  void deallocate(void* block, size_t bytes) noexcept override {
    const size_t size = block_size(bytes);
    const std::lock_guard lock(mutex_);
    statistics_.live_bytes -= size;
    if (size > kMostCached) return system::unmap_pages(block, size);  // a part of it would only push out all else
    if (size > kLargestListed) {
      ASAN_POISON_MEMORY_REGION(block, size);
      heap_.keep(block, size);
    } else {
      FreeBlock*& first = free_[class_of(size)];
      first = new (block) FreeBlock{first};
      ASAN_POISON_MEMORY_REGION(first + 1, size - sizeof(FreeBlock));
      listed_bytes_ += size;
    }
    if (cached_bytes() > kMostCached) shrink_cache(kMostCached);
  }

  void trim() override {
    const std::lock_guard lock(mutex_);
    shrink_cache(0);
  }

  Statistics statistics() const override {
    const std::lock_guard lock(mutex_);
    Statistics statistics = statistics_;
    statistics.cached_bytes = cached_bytes();
    return statistics;
  }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

  static constexpr size_t kLargestBlock = size_t{1} << 47;
  static constexpr size_t kMostCached = size_t{2} << 30;
  static constexpr size_t kLargestListed = size_t{32} << 10;
  static constexpr size_t kSlack = size_t{16} << 20;

  // Classes 0 to 3 are 64 to 256 bytes; after them each doubling has four steps.
  static size_t class_of(size_t bytes) {
    const size_t last = bytes == 0 ? 0 : (bytes - 1) / kAlignment;
    if (last < 4) return last;
    const size_t shift = std::bit_width(last) - 3;
    return 4 * shift + (last >> shift);
  }
  static size_t size_of(size_t index) {
    return kAlignment * (index < 4 ? index + 1 : (index % 4 + 5) << (index / 4 - 1));
  }

  static size_t block_size(size_t bytes) {
    return bytes > kLargestListed ? PageHeap::rounded(bytes) : size_of(class_of(bytes));
  }

  size_t cached_bytes() const { return listed_bytes_ + heap_.kept_bytes(); }

  // Null if the list is empty.
  void* pop(size_t index) {
    if (free_[index] == nullptr) return nullptr;
    listed_bytes_ -= size_of(index);
    return std::exchange(free_[index], free_[index]->next);
  }

  // Live and cached memory together stay within half as much again as the most that was ever live.
  void* allocate_fresh(size_t size) {
    const size_t live = statistics_.live_bytes + size;
    const size_t peak = std::max(statistics_.peak_live_bytes, live);
    shrink_cache(peak + peak / 2 + kSlack - live);
    const auto take = [&] {
      return size > kLargestListed ? heap_.take_fresh(size) : std::aligned_alloc(kAlignment, size);
    };
    if (void* block = take()) return block;
    shrink_cache(0);
    return take();
  }

  void shrink_cache(size_t bytes) {
    heap_.shrink_to(bytes - std::min(bytes, listed_bytes_));
    for (size_t index = free_.size(); listed_bytes_ > bytes && index-- > 0;) {
      while (free_[index] != nullptr && listed_bytes_ > bytes) std::free(pop(index));
    }
  }

  mutable std::mutex mutex_;
  std::array<FreeBlock*, 40> free_{};
  size_t listed_bytes_ = 0;
  PageHeap heap_;
  Statistics statistics_;  // but for `cached_bytes`
};

}  // namespace

Allocator& allocator_for(Device device) {
  return device.type == DeviceType::cpu ? HostAllocator::instance() : gpu::allocator(device.index);
}

}  // namespace sampan

#include "sampan/core/allocator.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <unordered_map>

#include "core/block_reuse.h"
#include "core/system.h"
#include "sampan/core/error.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>  // its macros do nothing in an ordinary build
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace sampan {
namespace {

thread_local size_t largest_loose_block = 0;

// Keeps freed blocks in lists by size, four sizes to a doubling, since fresh pages cost more than most kernels.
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
    size_t index = class_of(bytes);
    const std::lock_guard lock(mutex_);
    if (free_[index] == nullptr && bytes >= kLeastLoose && largest_loose_block != 0) index = loose_class(index);
    const size_t size = size_of(index);
    void* block = free_[index] != nullptr ? pop(index) : allocate_fresh(size);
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
    size_t index = class_of(bytes);
    const std::lock_guard lock(mutex_);
    if (bytes >= kLeastLoose && !oversized_.empty()) {
      if (const auto entry = oversized_.extract(block)) index = entry.mapped();
    }
    const size_t size = size_of(index);
    statistics_.live_bytes -= size;
    if (statistics_.cached_bytes + size > kMostCached) return release(block, size);
    free_[index] = new (block) FreeBlock{free_[index]};
    ASAN_POISON_MEMORY_REGION(free_[index] + 1, size - sizeof(FreeBlock));
    statistics_.cached_bytes += size;
  }

  void trim() override {
    const std::lock_guard lock(mutex_);
    shrink_cache(0);
  }

  Statistics statistics() const override {
    const std::lock_guard lock(mutex_);
    return statistics_;
  }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

  static constexpr size_t kLargestBlock = size_t{1} << 47;
  static constexpr size_t kMostCached = size_t{2} << 30;
  static constexpr size_t kLeastLoose = size_t{16} << 10;
  static constexpr size_t kOutgrownClasses = 12;  // down to an eighth of the size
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

  static void release(void* block, size_t size) {
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    system::free_block(block, size);
  }

  void* pop(size_t index) {
    statistics_.cached_bytes -= size_of(index);
    return std::exchange(free_[index], free_[index]->next);
  }

  // The class to take a block from when that of `index` has none. See LooseBlockReuse.
  size_t loose_class(size_t index) {
    for (size_t larger = index + 1; larger <= class_of(std::min(largest_loose_block, kLargestBlock)); ++larger) {
      if (free_[larger] == nullptr) continue;
      oversized_.emplace(free_[larger], larger);
      return larger;
    }
    for (size_t smaller = index - 1; smaller >= index - kOutgrownClasses; --smaller) {
      if (free_[smaller] == nullptr) continue;
      release(pop(smaller), size_of(smaller));
      break;
    }
    return index;
  }

  // Live and cached memory together stay within half as much again as the most that was ever live.
  void* allocate_fresh(size_t size) {
    const size_t live = statistics_.live_bytes + size;
    const size_t peak = std::max(statistics_.peak_live_bytes, live);
    shrink_cache(peak + peak / 2 + kSlack - live);
    if (void* block = system::allocate_block(size, kAlignment)) return block;
    shrink_cache(0);
    return system::allocate_block(size, kAlignment);
  }

  void shrink_cache(size_t bytes) {
    for (size_t index = free_.size(); statistics_.cached_bytes > bytes && index-- > 0;) {
      while (free_[index] != nullptr && statistics_.cached_bytes > bytes) release(pop(index), size_of(index));
    }
  }

  mutable std::mutex mutex_;
  std::array<FreeBlock*, 160> free_{};
  std::unordered_map<void*, size_t> oversized_;  // the class of each live block that is larger than was asked for
  Statistics statistics_;
};

}  // namespace

LooseBlockReuse::LooseBlockReuse(size_t largest) : outer_(std::exchange(largest_loose_block, largest)) {}

LooseBlockReuse::~LooseBlockReuse() { largest_loose_block = outer_; }

Allocator& allocator_for(Device device) {
  check(device.type == DeviceType::cpu, "cannot use {}: this build of Sampan runs on the CPU only.", device);
  return HostAllocator::instance();
}

}  // namespace sampan

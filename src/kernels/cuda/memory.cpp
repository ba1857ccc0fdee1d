// The cards' allocators.

#include "kernels/cuda/memory.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <optional>
#include <vector>

#include "kernels/cuda/streams.h"

namespace sampan::cuda {
namespace {

std::atomic<uint64_t> pool_count{0};
thread_local PrivatePool* open_pool = nullptr;

// Keeps freed blocks, since the driver's own freeing waits for the whole card. A block belongs to the stream that was
// current when it was allocated, and may serve that stream again at once: later work there runs after its last use.
//
// A large block is split for a smaller tensor, and joined again when its parts are idle. Else each length of sequence
// would keep blocks of its own. Small ones stay whole, so that a sanitizer sees a test's tensors apart.
class CardAllocator final : public Allocator {
 public:
  explicit CardAllocator(int card) : card_(card) {}

  void* allocate(size_t bytes) override {
    const gpu::Stream& stream = gpu::current_stream(card_);
    const size_t total = gpu::properties(card_).total_bytes;
    void* block = bytes <= total ? try_allocate(rounded(bytes), stream) : nullptr;
    if (block == nullptr && bytes <= total && !is_capturing()) {
      trim();
      block = try_allocate(rounded(bytes), stream, true);
    }
    if (block != nullptr) return block;
    const gpu::MemoryStatistics now = memory();
    fail(ErrorKind::out_of_memory,
         "cannot allocate {} bytes on gpu:{}: of its {} bytes, tensors hold {}, {} are cached in pieces, and {} are "
         "free. Use a smaller batch, or let go of tensors.",
         bytes, card_, total, now.allocated, now.reserved - now.allocated, gpu::free_bytes(card_));
  }

  void deallocate(void* address, size_t) noexcept override {
    if (!is_usable_in_this_process()) return;
    const std::lock_guard lock(mutex_);
    const Block& block = blocks_.find(address)->second;
    memory_.allocated -= block.size;
    if (open_pool != nullptr && block.pool == open_pool->serial) {
      open_pool->idle.emplace(block.size, address);
    } else {
      retire(address);
    }
  }

  void trim() override {
    refuse_capture();
    gpu::forget_all();
    release_idle();
  }

  void release_idle() {
    use_card(card_);
    const std::lock_guard no_capture(capture_mutex(card_));
    const std::lock_guard lock(mutex_);
    check_driver(cuCtxSynchronize(), "finish the card's work");
    for (const Pending& pending : std::exchange(pending_, {})) make_idle(pending.address);
    for (auto& [stream, idle] : idle_) {
      for (auto entry = idle.begin(); entry != idle.end();) {
        const auto [size, address] = *entry++;
        const auto block = blocks_.find(address);
        if (continues(block) || continues(std::next(block))) continue;  // another part of it is in use
        withdraw(block->second);
        blocks_.erase(block);
        memory_.reserved -= size;
        check_driver(cuMemFree_v2(address_of(address)), "free memory");
      }
    }
  }

  Statistics statistics() const override {
    const std::lock_guard lock(mutex_);
    return {memory_.allocated, memory_.peak_allocated, memory_.reserved - memory_.allocated, allocations_};
  }

  gpu::MemoryStatistics memory() const {
    const std::lock_guard lock(mutex_);
    return memory_;
  }

  void reset_peak(size_t gpu::MemoryStatistics::* peak, size_t gpu::MemoryStatistics::* now) {
    const std::lock_guard lock(mutex_);
    memory_.*peak = memory_.*now;
  }

  void note_use(const void* address, const gpu::Stream& stream) {
    const std::lock_guard lock(mutex_);
    auto found = blocks_.upper_bound(address);
    if (found == blocks_.begin()) return;
    Block& block = (--found)->second;
    const bool is_inside = address_of(address) - address_of(found->first) < block.size;
    if (is_inside && block.home != &stream && std::ranges::count(block.guests, &stream) == 0) {
      block.guests.push_back(&stream);
    }
  }

  std::vector<const gpu::Stream*> take_guests(const void* address) {
    const std::lock_guard lock(mutex_);
    return std::exchange(blocks_.at(address).guests, {});
  }

  void take_back(const PrivatePool& pool) {
    const std::lock_guard lock(mutex_);
    for (const auto& [size, address] : pool.idle) retire(address);
  }

 private:
  using BySize = std::multimap<size_t, void*>;

  struct Block {
    size_t size;
    const gpu::Stream* home;
    bool is_split_off = false;  // from the block before it
    uint64_t pool = 0;
    std::vector<const gpu::Stream*> guests;  // the other streams that have used it
    std::optional<BySize::iterator> idle;    // its entry in `idle_`
  };
  using Blocks = std::map<const void*, Block>;
  // A freed block that its guests may still be using.
  struct Pending {
    void* address;
    std::vector<std::unique_ptr<gpu::Event>> events;
  };

  static constexpr size_t kSmallestStep = 512;
  static constexpr size_t kLargestStep = size_t{2} << 20;  // the driver's own granularity
  static constexpr size_t kSmallestPart = size_t{1} << 20;
  // The driver takes back only whole blocks, so a tensor that lasts should not hold on to a far larger one.
  static constexpr size_t kMostParts = 8;

  // Eight sizes to a doubling.
  static size_t rounded(size_t bytes) {
    const size_t step = std::clamp(std::bit_floor(bytes) / 8, kSmallestStep, kLargestStep);
    return (std::max<size_t>(bytes, 1) + step - 1) / step * step;
  }

  // The smallest block that fits, unless it is more than half as large again.
  static BySize::iterator find_whole(BySize& idle, size_t size) {
    const auto found = idle.lower_bound(size);
    return found != idle.end() && found->first <= size + size / 2 ? found : idle.end();
  }

  static void* take(PrivatePool& pool, size_t size) {
    const auto found = find_whole(pool.idle, size);
    return found != pool.idle.end() ? pool.idle.extract(found).mapped() : nullptr;
  }

  void* take(BySize& idle, size_t size) {
    auto found = idle.lower_bound(size);
    const bool splits = found != idle.end() && std::min(size, found->first - size) >= kSmallestPart &&
                        found->first <= kMostParts * size;
    if (splits) return take_first(found->second, size);
    found = find_whole(idle, size);
    return found != idle.end() ? take_first(found->second, found->first) : nullptr;
  }

  // For a full card. What is idle then are the rests of blocks in use, which the driver cannot take back.
  void* take_any(BySize& idle, size_t size) {
    const auto found = idle.lower_bound(size);
    return found != idle.end() ? take_first(found->second, size) : nullptr;
  }

  // The first `size` bytes of an idle block.
  void* take_first(void* address, size_t size) {
    Block& block = blocks_.at(address);
    withdraw(block);
    if (size < block.size) {
      void* const rest = static_cast<std::byte*>(address) + size;
      blocks_.emplace(rest, Block{std::exchange(block.size, size) - size, block.home, true});
      retire(rest);
    }
    return address;
  }

  void withdraw(Block& block) {
    if (block.idle) idle_[block.home].erase(*std::exchange(block.idle, {}));
  }

  bool continues(Blocks::const_iterator block) const { return block != blocks_.end() && block->second.is_split_off; }

  void join_next(Blocks::iterator first) {
    const auto second = std::next(first);
    withdraw(first->second);
    withdraw(second->second);
    first->second.size += second->second.size;
    blocks_.erase(second);
  }

  void* try_allocate(size_t size, const gpu::Stream& stream, bool is_last_try = false) {
    const std::lock_guard lock(mutex_);
    PrivatePool* const pool = open_pool != nullptr && open_pool->card == card_ ? open_pool : nullptr;
    if (!pending_.empty() && pool == nullptr) collect_pending();
    void* address = pool != nullptr ? take(*pool, size) : nullptr;
    if (address == nullptr) address = take(idle_[&stream], size);
    if (address == nullptr) address = allocate_fresh(size, stream);
    if (address == nullptr && is_last_try) address = take_any(idle_[&stream], size);
    if (address == nullptr) return nullptr;
    Block& block = blocks_.at(address);
    block.pool = pool != nullptr ? pool->serial : 0;
    ++allocations_;
    memory_.allocated += block.size;
    memory_.peak_allocated = std::max(memory_.peak_allocated, memory_.allocated);
    return address;
  }

  void* allocate_fresh(size_t size, const gpu::Stream& stream) {
    use_card(card_);
    CUdeviceptr number = 0;
    const CUresult result = cuMemAlloc_v2(&number, size);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check_driver(result, "allocate memory");
    void* const address = reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr): the driver's type
    blocks_.emplace(address, Block{size, &stream});
    memory_.reserved += size;
    memory_.peak_reserved = std::max(memory_.peak_reserved, memory_.reserved);
    return address;
  }

  void retire(void* address) {
    auto block = blocks_.find(address);
    if (!block->second.guests.empty()) return pending_.push_back({address});
    if (continues(std::next(block)) && std::next(block)->second.idle) join_next(block);
    if (continues(block) && std::prev(block)->second.idle) join_next(--block);
    block->second.idle = idle_[block->second.home].emplace(block->second.size, const_cast<void*>(block->first));
  }

  void make_idle(void* address) {
    blocks_.at(address).guests.clear();
    retire(address);
  }

  // Events are recorded here and not on freeing, which can neither raise nor change the current card.
  void collect_pending() {
    for (size_t i = pending_.size(); i-- > 0;) {
      auto& [address, events] = pending_[i];
      for (auto& guests = blocks_.at(address).guests; !guests.empty(); guests.pop_back()) {
        events.push_back(gpu::make_event(card_));
        events.back()->record(*guests.back());
      }
      if (!std::ranges::all_of(events, [](const auto& event) { return event->is_done(); })) continue;
      make_idle(address);
      pending_.erase(pending_.begin() + static_cast<ptrdiff_t>(i));
    }
  }

  const int card_;
  mutable std::mutex mutex_;
  Blocks blocks_;
  std::map<const gpu::Stream*, BySize> idle_;
  std::vector<Pending> pending_;
  gpu::MemoryStatistics memory_;
  uint64_t allocations_ = 0;
};

// Never destroyed: tensors may outlive static objects.
CardAllocator& allocator_of(int card) {
  static const auto allocators = [] {
    std::array<CardAllocator*, kMaxCards> all{};
    for (int i = 0; i < gpu::card_count(); ++i) all[i] = new CardAllocator(i);
    return all;
  }();
  // A forked child may still free its parent's tensors.
  if (card < 0 || card >= gpu::card_count()) gpu::require_card(card);
  return *allocators[card];
}

CardAllocator& usable_allocator(int card) {
  gpu::require_card(card);
  return allocator_of(card);
}

struct Caches {
  std::mutex mutex;
  std::map<const void*, std::shared_ptr<void>> by_address;
};

Caches& caches() {
  static auto* const kept = new Caches;
  return *kept;
}

}  // namespace

PrivatePool::PrivatePool(int index) : card(index), serial(++pool_count) { open_pool = this; }

void PrivatePool::close() {
  if (open_pool == this) open_pool = nullptr;
}

PrivatePool::~PrivatePool() {
  close();
  if (is_usable_in_this_process()) allocator_of(card).take_back(*this);
}

void make_room(const Card& card) {
  constexpr size_t kEnough = size_t{256} << 20;
  if (!is_capturing() && gpu::free_bytes(card.index) < kEnough) allocator_of(card.index).release_idle();
}

void note_uses(const gpu::KernelCall& call) {
  if (!has_several_streams()) return;
  const gpu::Stream& stream = gpu::current_stream(call.device.index);
  const auto note = [&](const Tensor& tensor) {
    if (tensor.defined() && tensor.device() == call.device) gpu::note_use(tensor.bytes(), stream);
  };
  for (const gpu::Argument& argument : call.arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument)) note(*tensor);
    if (const auto* list = std::get_if<TensorList>(&argument)) std::ranges::for_each(*list, note);
  }
  std::ranges::for_each(call.outputs, note);
}

}  // namespace sampan::cuda

namespace sampan::gpu {

Allocator& allocator(int card) { return cuda::allocator_of(card); }

MemoryStatistics memory_statistics(int card) { return cuda::usable_allocator(card).memory(); }

void reset_peak_allocated(int card) {
  cuda::usable_allocator(card).reset_peak(&MemoryStatistics::peak_allocated, &MemoryStatistics::allocated);
}

void reset_peak_reserved(int card) {
  cuda::usable_allocator(card).reset_peak(&MemoryStatistics::peak_reserved, &MemoryStatistics::reserved);
}

size_t free_bytes(int card) {
  cuda::use_card(card);
  size_t free = 0;
  size_t total = 0;
  cuda::check_driver(cuda::cuMemGetInfo_v2(&free, &total), "measure the card's memory");
  return free;
}

void note_use(const void* address, const Stream& stream) {
  if (cuda::has_several_streams()) cuda::allocator_of(stream.card()).note_use(address, stream);
}

void wait_for_other_uses(const void* block, const Stream& stream) {
  if (!cuda::has_several_streams()) return;
  for (const Stream* guest : cuda::allocator_of(stream.card()).take_guests(block)) cuda::order_streams(*guest, stream);
}

void keep_while_memory_lasts(std::shared_ptr<void> cache) {
  const std::lock_guard lock(cuda::caches().mutex);
  const void* const address = cache.get();
  cuda::caches().by_address.emplace(address, std::move(cache));
}

// These two destroy outside the lock.
void forget(const void* cache) {
  if (!cuda::is_usable_in_this_process()) return;
  const auto forgotten = (std::lock_guard(cuda::caches().mutex), cuda::caches().by_address.extract(cache));
}

void forget_all() {
  if (!cuda::is_usable_in_this_process()) return;
  const auto forgotten = (std::lock_guard(cuda::caches().mutex), std::exchange(cuda::caches().by_address, {}));
}

}  // namespace sampan::gpu

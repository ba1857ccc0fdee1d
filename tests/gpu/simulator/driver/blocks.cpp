// The threads of a block are fibers. Each warp runs as far ahead as barriers let it, and the order of warps and blocks
// is not the natural one, so that a result which depends on it shows.

#undef _FORTIFY_SOURCE  // which forbids a jump to another stack

#include "driver/blocks.h"

#include <setjmp.h>
#include <ucontext.h>

#include <stdexcept>

#include "driver/machine.h"
#include "driver/races.h"

namespace simulator {
namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMostThreads = 1024;
constexpr size_t kStackBytes = size_t{128} << 10;

enum class State : uint8_t { ready, at_shuffle, at_barrier, done };

struct Fiber {
  jmp_buf place;
  std::unique_ptr<std::byte[]> stack;
  State state = State::done;
  unsigned offered = 0;
  unsigned received = 0;
  int flipped_bits = 0;
};

struct Range {
  const void* begin = nullptr;
  size_t bytes = 0;

  bool holds(const void* address, size_t size) const {
    const size_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(begin);
    return offset < bytes && size <= bytes - offset;
  }
};

// The machine is locked while work runs, so there is one launch at a time.
Fiber* const fibers = new Fiber[kMostThreads];
jmp_buf scheduler;
Builtins builtins;
const KernelEntry* running;
const void* given_parameter;
const char* failure;
Races* races;
Range recent[4];  // allocations
size_t next_recent;

Fiber& current() { return fibers[builtins.thread.x]; }

// Unlike swapcontext, these jumps make no system call.
[[gnu::noinline]] void pause(State state) {
  current().state = state;
  if (_setjmp(current().place) == 0) _longjmp(scheduler, 1);
}

[[gnu::noinline]] void resume(unsigned thread) {
  builtins.thread.x = thread;
  if (_setjmp(scheduler) == 0) _longjmp(current().place, 1);
  if (failure == nullptr) failure = races->after_turn();
}

void serve() {
  for (;;) {
    pause(State::done);
    running->run(&builtins, given_parameter);
  }
}

[[gnu::noinline]] void start(unsigned thread) {
  builtins.thread.x = thread;
  current().stack.reset(new std::byte[kStackBytes]);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {current().stack.get(), 0, kStackBytes};
  context.uc_link = nullptr;
  makecontext(&context, serve, 0);
  if (_setjmp(scheduler) == 0) setcontext(&context);
}

void fault(const char* reason) {
  failure = reason;
  pause(State::done);
}

void check_bounds(const void* address, size_t bytes) {
  for (const Range& range : recent) {
    if (range.holds(address, bytes)) return;
  }
  if (!is_card_memory(address, bytes)) fault("an access outside the card's allocations");
  if (is_pinned(address, bytes)) return;
  const auto block = --machine().cards[current_card()].allocations.upper_bound(static_cast<const std::byte*>(address));
  recent[next_recent++ % std::size(recent)] = {block->first, block->second};
}

void check_access(const void* address, size_t bytes, bool writes) {
  if (Range{current().stack.get(), kStackBytes}.holds(address, bytes) ||
      Range{given_parameter, running->parameter_bytes}.holds(address, bytes) ||
      Range{&builtins, sizeof builtins}.holds(address, bytes)) {
    return;
  }
  const Range statics{running->module_begin, static_cast<size_t>(running->module_end - running->module_begin)};
  const Memory memory = statics.holds(address, bytes) ? Memory::shared : Memory::global;
  if (memory == Memory::global) check_bounds(address, bytes);
  const char* const race = writes ? races->before_write(builtins.thread.x, memory, address, bytes)
                                  : races->before_read(builtins.thread.x, memory, address, bytes);
  if (race != nullptr) fault(race);
}

unsigned shuffle_xor(unsigned value, int flipped_bits) {
  current().offered = value;
  current().flipped_bits = flipped_bits;
  pause(State::at_shuffle);
  return current().received;
}

unsigned count_in(State state, unsigned first, unsigned end) {
  unsigned found = 0;
  for (unsigned thread = first; thread < end; ++thread) found += fibers[thread].state == state ? 1 : 0;
  return found;
}

void run_warp(unsigned first) {
  while (failure == nullptr) {
    for (unsigned thread = first + kWarp; thread-- > first && failure == nullptr;) resume(thread);
    const unsigned shuffling = count_in(State::at_shuffle, first, first + kWarp);
    if (shuffling == 0 || failure != nullptr) return;
    if (shuffling != kWarp) failure = "a shuffle that not all of a warp come to";
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      fibers[first + lane].received = fibers[first + (lane ^ fibers[first + lane].flipped_bits) % kWarp].offered;
    }
  }
}

void run_block(unsigned threads) {
  races->begin_block();
  for (bool backwards = builtins.block.x % 2 == 0; failure == nullptr; backwards = !backwards) {
    for (unsigned first = 0; first < threads; first += kWarp) run_warp(backwards ? threads - kWarp - first : first);
    const unsigned waiting = count_in(State::at_barrier, 0, threads);
    if (waiting == 0 || failure != nullptr) return;
    if (waiting != threads) failure = "a barrier that not all of a block come to";
    races->pass_barrier();
  }
}

}  // namespace

void run_blocks(const KernelEntry& kernel, unsigned blocks, unsigned threads, const void* parameter) {
  builtins = {{}, {}, {blocks, 1, 1}, [] { pause(State::at_barrier); }, shuffle_xor, check_access, fault};
  Races of_launch;
  races = &of_launch;
  running = &kernel;
  given_parameter = parameter;
  failure = nullptr;
  std::fill(std::begin(recent), std::end(recent), Range{});
  for (unsigned thread = 0; thread < threads; ++thread) {
    if (fibers[thread].stack == nullptr) start(thread);
  }
  for (builtins.block.x = blocks; builtins.block.x-- > 0 && failure == nullptr;) run_block(threads);
  if (failure == nullptr) return;
  for (unsigned thread = 0; thread < threads; ++thread) fibers[thread].stack.reset();  // they are part way through
  throw std::runtime_error(std::string(failure) + ", in " + kernel.name);
}

}  // namespace simulator

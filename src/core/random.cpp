#include "sampan/core/random.h"

#include <atomic>
#include <random>
#include <utility>

namespace sampan {
namespace {

// Two atomics rather than a lock, which a fork could leave held.
struct Generator {
  std::atomic<uint64_t> seed{std::random_device()()};
  std::atomic<uint64_t> offset{0};
};

Generator& generator() {
  static Generator shared;
  return shared;
}

thread_local RandomKey* replayed = nullptr;

}  // namespace

RandomKey random_state() { return replayed != nullptr ? *replayed : RandomKey{generator().seed, generator().offset}; }

void set_random_state(RandomKey key) {
  generator().seed = key.seed;
  generator().offset = key.offset;
}

RandomKey take_random_key() {
  if (replayed != nullptr) return {replayed->seed, replayed->offset++};
  return {generator().seed, generator().offset++};
}

RandomReplay::RandomReplay(RandomKey start) : key_(start), outer_(std::exchange(replayed, &key_)) {}

RandomReplay::~RandomReplay() { replayed = outer_; }

}  // namespace sampan

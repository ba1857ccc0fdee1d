#pragma once

#include <cstdint>

namespace sampan {

// Names one stream of Philox numbers: `seed` is the key, and `offset` the upper half of the counter.
// Each random operator takes a stream of its own, so its result does not depend on the thread count.
struct RandomKey {
  uint64_t seed = 0;
  uint64_t offset = 0;
};

// The key that the next random operator will take. Until it is set, the seed comes from the system.
RandomKey random_state();
void set_random_state(RandomKey key);
RandomKey take_random_key();

// Makes this thread draw from `start` again for the length of a scope, and leaves the shared state alone.
class RandomReplay {
 public:
  explicit RandomReplay(RandomKey start);
  RandomReplay(const RandomReplay&) = delete;
  RandomReplay& operator=(const RandomReplay&) = delete;
  ~RandomReplay();

 private:
  RandomKey key_;
  RandomKey* outer_;
};

}  // namespace sampan

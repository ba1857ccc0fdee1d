#pragma once

#include <cstddef>

namespace sampan {

// For work whose sizes change from call to call, as a predictor's inputs and outputs do. Caching a block of each size
// would let memory grow long after the largest. So in this scope, where the host allocator has no block of the size
// that this thread asks for, it gives a larger one of up to `largest` bytes; and where it has none of those either, it
// lets go of one that has been outgrown.
class LooseBlockReuse {
 public:
  explicit LooseBlockReuse(size_t largest);
  LooseBlockReuse(const LooseBlockReuse&) = delete;
  LooseBlockReuse& operator=(const LooseBlockReuse&) = delete;
  ~LooseBlockReuse();

 private:
  size_t outer_;
};

}  // namespace sampan

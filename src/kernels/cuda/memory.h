#pragma once

#include <map>

#include "kernels/cuda/card.h"

namespace sampan::cuda {

// The memory that a graph uses between its kernels. What this thread allocates and frees while the pool is open is
// used again within it only, and goes back to the card's allocator with the pool.
class PrivatePool {
 public:
  explicit PrivatePool(int card);
  PrivatePool(const PrivatePool&) = delete;
  PrivatePool& operator=(const PrivatePool&) = delete;
  ~PrivatePool();

  void close();

  const int card;
  const uint64_t serial;
  std::multimap<size_t, void*> idle;  // by size
};

// Gives the cache back if the card is nearly full. To be called before the driver or a library takes memory of its own,
// as for a new kernel or handle: each says in its own way that there was none, and some for good.
void make_room(const Card& card);

// `gpu::note_use` for all of a call's tensors on the current stream.
void note_uses(const gpu::KernelCall& call);

}  // namespace sampan::cuda

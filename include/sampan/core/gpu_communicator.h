#pragma once

// Transfers between the cards of several processes, through NCCL. src/kernels/cuda defines them.

#include <memory>
#include <string>
#include <vector>

#include "sampan/core/gpu.h"

namespace sampan::gpu {

// Why NCCL cannot be loaded; empty if it can.
std::string nccl_problem();
// As in 22809 for NCCL 2.28.9.
int nccl_version();
// Tells the cards of a host apart, whichever of them each process can see.
std::string bus_id(int card);

// The tensors are contiguous and on the communicator's card. One that a rank does not need is undefined.
struct Transfer {
  enum class Kind : uint8_t { sum, max, min, product, mean, broadcast, send, receive };
  static constexpr int kEveryRank = -1;

  Kind kind;
  Tensor source;
  Tensor target;
  int rank;  // the root or the peer
};

// One process's membership of a set of ranks, which all have different cards.
class Communicator {
 public:
  // One rank makes this, and all are given it.
  static std::string new_id();

  // Returns once all ranks have come.
  Communicator(int card, int size, int rank, const std::string& id);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  int card() const { return card_; }

  // Queues these as one operation on a stream of its own, after all that is on the card's current stream. The caller
  // keeps the tensors alive, and leaves them alone, until the event is done.
  std::unique_ptr<Event> start(const std::vector<Transfer>& transfers);
  // Raises if the network or a peer has failed, in which case the event might never be done.
  bool is_done(const Event& event) const;
  // Every rank calls this, with nothing under way. It is no destructor's job, since it may wait for a rank that has
  // died.
  void close();

 private:
  int card_;
  Stream& stream_;
  void* handle_ = nullptr;
};

}  // namespace sampan::gpu

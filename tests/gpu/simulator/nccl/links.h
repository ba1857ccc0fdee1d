#pragma once

// The wires between simulated ranks: local sockets with no name in the file system.

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace simulator {

// The peer has gone.
struct LinkLost : std::runtime_error {
  using runtime_error::runtime_error;
};

// What two ranks must agree on about a message.
struct Envelope {
  int64_t kind;
  int64_t count;
  int64_t type;
  int64_t operation;
  int64_t root;
  bool operator==(const Envelope&) const = default;
};

// A socket to and a socket from each other rank. As between cards, a sender waits until its message is received.
// A wait of SIMULATED_NCCL_SECONDS is a deadlock, and throws.
class Links {
 public:
  Links(const std::string& name, int size, int rank);
  Links(const Links&) = delete;
  ~Links();

  void send(int peer, const Envelope& envelope, const void* data, size_t bytes) const;
  void receive(int peer, const Envelope& envelope, void* data, size_t bytes) const;

 private:
  std::vector<int> to_;
  std::vector<int> from_;
};

}  // namespace simulator

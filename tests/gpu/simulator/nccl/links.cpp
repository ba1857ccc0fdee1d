#include "nccl/links.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace simulator {
namespace {

int patience() {
  const char* const setting = std::getenv("SIMULATED_NCCL_SECONDS");
  return setting != nullptr ? std::stoi(setting) : 120;
}

[[noreturn]] void time_out() { throw std::runtime_error("NCCL would hang: a peer never made the matching call"); }

int with_timeout(int socket) {
  const timeval limit{patience(), 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit);
  return socket;
}

int new_socket() { return with_timeout(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

sockaddr_un address_of(const std::string& name, int rank) {
  sockaddr_un address{AF_UNIX};
  (name + "-" + std::to_string(rank)).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

template <class Move>
void move_all(size_t bytes, const Move& move) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = move(done);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0 && errno == EAGAIN) time_out();
    if (count <= 0) throw LinkLost("a peer has closed its connection");
    done += static_cast<size_t>(count);
  }
}

void write_all(int socket, const void* data, size_t bytes) {
  move_all(bytes,
           [&](size_t at) { return ::send(socket, static_cast<const char*>(data) + at, bytes - at, MSG_NOSIGNAL); });
}

void read_all(int socket, void* data, size_t bytes) {
  move_all(bytes, [&](size_t at) { return recv(socket, static_cast<char*>(data) + at, bytes - at, 0); });
}

}  // namespace

Links::Links(const std::string& name, int size, int rank) : to_(size, -1), from_(size, -1) {
  const int listener = new_socket();
  const sockaddr_un own = address_of(name, rank);
  if (bind(listener, reinterpret_cast<const sockaddr*>(&own), sizeof own) != 0 || listen(listener, size) != 0) {
    throw std::runtime_error("two processes claim one rank");
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(patience());
  for (int peer = 0; peer < size; ++peer) {
    if (peer == rank) continue;
    const sockaddr_un theirs = address_of(name, peer);
    to_[peer] = new_socket();
    while (connect(to_[peer], reinterpret_cast<const sockaddr*>(&theirs), sizeof theirs) != 0) {
      if (std::chrono::steady_clock::now() > deadline) time_out();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    write_all(to_[peer], &rank, sizeof rank);
  }
  for (int joined = 1; joined < size;) {
    const int socket = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0 && errno == EINTR) continue;
    if (socket < 0) time_out();
    int peer = 0;
    read_all(with_timeout(socket), &peer, sizeof peer);
    from_.at(peer) = socket;
    ++joined;
  }
  close(listener);
}

Links::~Links() {
  for (const std::vector<int>* sockets : {&to_, &from_}) {
    for (const int socket : *sockets) close(socket);
  }
}

void Links::send(int peer, const Envelope& envelope, const void* data, size_t bytes) const {
  write_all(to_[peer], &envelope, sizeof envelope);
  write_all(to_[peer], data, bytes);
  char receipt = 0;
  read_all(to_[peer], &receipt, 1);
}

void Links::receive(int peer, const Envelope& envelope, void* data, size_t bytes) const {
  Envelope theirs{};
  read_all(from_[peer], &theirs, sizeof theirs);
  if (theirs != envelope)
    throw std::runtime_error("the ranks' NCCL calls differ in kind, count, type, operation or root");
  read_all(from_[peer], data, bytes);
  write_all(from_[peer], "", 1);
}

}  // namespace simulator

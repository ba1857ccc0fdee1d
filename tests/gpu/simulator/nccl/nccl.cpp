// NCCL between the simulated cards of several processes. What would hang or go wrong unseen on real ones is a fault.

#include "kernels/cuda/api/nccl.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <future>
#include <map>
#include <memory>
#include <random>
#include <utility>

#include "nccl/links.h"
#include "sampan/core/element_types.h"
#include "simulator.h"

using namespace simulator;

struct sampan::cuda::ncclComm {
  int card;
  int size;
  int rank;
  Links links;
  std::atomic<ncclResult_t> state = ncclSuccess;
  std::atomic<int> queued = 0;
};

namespace {

enum Kind : uint8_t { kJoin, kAllReduce, kReduce, kBroadcast, kSend, kReceive };

struct Call {
  Kind kind;
  const void* source;
  void* target;
  size_t count;
  int type;
  int operation;
  int rank;  // the root or the peer
};

struct OpenGroup {
  int depth = 0;
  ncclComm_t comm = nullptr;
  CUstream stream = nullptr;
  std::vector<Call> calls;
};

thread_local OpenGroup group;
thread_local std::string last_error;

ncclResult_t reject(ncclResult_t code, const std::string& reason) { return refuse(code, last_error = reason); }

template <class Visit>
size_t visit_type(int type, const Visit& visit) {
  switch (type) {
    case ncclInt8: return visit(int8_t{});
    case ncclUint8: return visit(uint8_t{});
    case ncclInt32: return visit(int32_t{});
    case ncclInt64: return visit(int64_t{});
    case ncclFloat16: return visit(sampan::Float16{});
    case ncclBfloat16: return visit(sampan::BFloat16{});
    case ncclFloat32: return visit(float{});
    case ncclFloat64: return visit(double{});
    default: return 0;
  }
}

size_t bytes_of(const Call& call) {
  return call.count * visit_type(call.type, [](auto number) { return sizeof number; });
}

// Rounds after each step, as a ring does.
template <class T>
void combine(const std::vector<std::vector<char>>& parts, const Call& call) {
  using Wide = std::conditional_t<sampan::kIsHalf<T>, float, T>;
  for (size_t i = 0; i < call.count; ++i) {
    T total{};
    for (size_t rank = 0; rank < parts.size(); ++rank) {
      const auto sum = static_cast<Wide>(total);
      auto next = static_cast<Wide>(reinterpret_cast<const T*>(parts[rank].data())[i]);
      if (call.operation == ncclAvg) next /= static_cast<Wide>(parts.size());
      if (rank > 0 && (call.operation == ncclSum || call.operation == ncclAvg)) next += sum;
      if (rank > 0 && call.operation == ncclProd) next *= sum;
      if (rank > 0 && call.operation == ncclMax) next = std::max(sum, next);
      if (rank > 0 && call.operation == ncclMin) next = std::min(sum, next);
      total = static_cast<T>(next);
    }
    static_cast<T*>(call.target)[i] = total;
  }
}

Envelope envelope_of(const Call& call) {
  const bool is_between_two = call.kind >= kSend;
  return {is_between_two ? kSend : call.kind, static_cast<int64_t>(call.count), call.type, call.operation,
          is_between_two ? 0 : call.rank};
}

// Every rank's `own`.
std::vector<std::vector<char>> gather(const ncclComm& comm, const Envelope& envelope, const std::vector<char>& own) {
  std::vector<std::vector<char>> parts(comm.size, own);
  for (int sender = 0; sender < comm.size; ++sender) {
    if (sender != comm.rank) comm.links.receive(sender, envelope, parts[sender].data(), own.size());
    for (int peer = 0; sender == comm.rank && peer < comm.size; ++peer) {
      if (peer != comm.rank) comm.links.send(peer, envelope, own.data(), own.size());
    }
  }
  return parts;
}

bool reads(const Call& call, int rank) { return call.kind == kBroadcast ? call.rank == rank : call.kind != kReceive; }
bool writes(const Call& call, int rank) { return call.kind == kReduce ? call.rank == rank : call.kind != kSend; }

void run_collective(const ncclComm& comm, const Call& call) {
  std::vector<char> own(bytes_of(call));
  if (reads(call, comm.rank)) std::memcpy(own.data(), call.source, own.size());
  const std::vector<std::vector<char>> parts = gather(comm, envelope_of(call), own);
  if (call.kind == kBroadcast) {
    std::memcpy(call.target, parts[call.rank].data(), own.size());
  } else if (writes(call, comm.rank)) {
    visit_type(call.type, [&]<class T>(T) { return combine<T>(parts, call), size_t{0}; });
  }
}

// The sends and receives of one group go on together, each in order with those of its own direction and peer.
void run(ncclComm& comm, const std::vector<Call>& calls) {
  std::map<std::pair<Kind, int>, std::vector<Call>> lanes;
  for (const Call& call : calls) {
    if (call.kind < kSend) run_collective(comm, call);
    if (call.kind >= kSend) lanes[{call.kind, call.rank}].push_back(call);
  }
  std::vector<std::future<void>> running;
  for (const auto& lane : lanes) {
    running.push_back(std::async(std::launch::async, [&] {
      for (const Call& call : lane.second) {
        if (call.kind == kSend) comm.links.send(call.rank, envelope_of(call), call.source, bytes_of(call));
        if (call.kind == kReceive) comm.links.receive(call.rank, envelope_of(call), call.target, bytes_of(call));
      }
    }));
  }
  for (std::future<void>& lane : running) lane.get();
}

bool is_on_card(const Call& call, int rank) {
  return (!reads(call, rank) || is_card_memory(call.source, bytes_of(call))) &&
         (!writes(call, rank) || is_card_memory(call.target, bytes_of(call)));
}

// Calls of one group may run in any order, so none may write what another touches.
bool have_race(const std::vector<Call>& calls, int rank) {
  for (const Call& writer : calls) {
    for (const Call& other : calls) {
      const auto overlaps = [&](const void* address) {
        const auto* const first = static_cast<const char*>(writer.target);
        const auto* const second = static_cast<const char*>(address);
        return first < second + bytes_of(other) && second < first + bytes_of(writer);
      };
      if (!writes(writer, rank)) continue;
      const bool is_in_place = &writer == &other && other.source == other.target;
      if (!is_in_place && reads(other, rank) && overlaps(other.source)) return true;
      if (&writer != &other && writes(other, rank) && overlaps(other.target)) return true;
    }
  }
  return false;
}

ncclResult_t launch() {
  const OpenGroup closed = std::exchange(group, {});
  if (closed.calls.empty()) return ncclSuccess;
  ncclComm& comm = *closed.comm;
  if (have_race(closed.calls, comm.rank)) return reject(ncclInvalidUsage, "the buffers of one NCCL group overlap");
  count("nccl launches");
  ++comm.queued;
  const CUresult result = enqueue(closed.stream, [&comm, calls = closed.calls] {
    --comm.queued;
    if (!std::ranges::all_of(calls, [&](const Call& call) { return is_on_card(call, comm.rank); })) {
      throw std::runtime_error("a buffer was freed before NCCL used it");
    }
    try {
      run(comm, calls);
    } catch (const LinkLost& error) {
      last_error = error.what();
      comm.state = ncclRemoteError;
    }
  });
  return result == CUDA_SUCCESS ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t add(const Call& call, ncclComm_t comm, CUstream stream) {
  if (comm == nullptr) return reject(ncclInvalidArgument, "there is no communicator");
  if (current_card() != comm->card) return reject(ncclInvalidUsage, "the communicator is another card's");
  if (is_capturing(stream)) return reject(ncclInvalidUsage, "NCCL in a capture is not simulated");
  if (bytes_of(call) == 0 || call.operation < ncclSum || call.operation > ncclAvg) {
    return reject(ncclInvalidArgument, "this count, type or operation is not simulated");
  }
  if (call.rank < 0 || call.rank >= comm->size || (call.kind >= kSend && call.rank == comm->rank)) {
    return reject(ncclInvalidArgument, "the root or the peer is not another rank of the communicator");
  }
  if (!is_on_card(call, comm->rank)) return reject(ncclInvalidArgument, "a buffer is not the card's memory");
  if (!group.calls.empty() && (group.comm != comm || group.stream != stream)) {
    return reject(ncclInvalidUsage, "a group of several communicators or streams is not simulated");
  }
  group.comm = comm;
  group.stream = stream;
  group.calls.push_back(call);
  return group.depth == 0 ? launch() : ncclSuccess;
}

}  // namespace

SIMULATED ncclResult_t ncclGetVersion(int* version) {
  *version = 22809;
  return ncclSuccess;
}

SIMULATED const char* ncclGetErrorString(ncclResult_t result) {
  if (result == ncclRemoteError) return "a remote process has ended";
  return result == ncclInvalidUsage ? "invalid usage" : "an error";
}

SIMULATED const char* ncclGetLastError(ncclComm_t) { return last_error.c_str(); }

SIMULATED ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  // After a zero, since a real id is not text.
  std::snprintf(id->internal + 1, sizeof id->internal - 1, "simulated-nccl-%d-%u", getpid(), std::random_device()());
  return ncclSuccess;
}

SIMULATED ncclResult_t ncclCommInitRank(ncclComm_t* made, int size, ncclUniqueId id, int rank) {
  const int card = current_card();
  if (card < 0) return reject(ncclInvalidUsage, "no card is current");
  if (rank < 0 || rank >= size || id.internal[1] == 0)
    return reject(ncclInvalidArgument, "the rank or the id is wrong");
  try {
    std::unique_ptr<ncclComm> comm(new ncclComm{card, size, rank, Links(id.internal + 1, size, rank)});
    std::vector<std::vector<char>> cards = gather(*comm, {kJoin, size}, {static_cast<char>(card)});
    std::ranges::sort(cards);
    if (std::ranges::adjacent_find(cards) != cards.end()) return reject(ncclInvalidUsage, "two ranks have one card");
    count("nccl communicators");
    *made = comm.release();
    return ncclSuccess;
  } catch (const std::runtime_error& error) {
    return reject(ncclSystemError, error.what());
  }
}

SIMULATED ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm->queued > 0) return reject(ncclInvalidUsage, "the communicator still has work queued");
  delete comm;
  return ncclSuccess;
}

SIMULATED ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  *state = comm->state;
  return ncclSuccess;
}

SIMULATED ncclResult_t ncclGroupStart() {
  ++group.depth;
  return ncclSuccess;
}

SIMULATED ncclResult_t ncclGroupEnd() {
  if (group.depth == 0) return reject(ncclInvalidUsage, "no group is open");
  return --group.depth == 0 ? launch() : ncclSuccess;
}

SIMULATED ncclResult_t ncclAllReduce(const void* source, void* target, size_t count, int type, int operation,
                                     ncclComm_t comm, CUstream stream) {
  return add({kAllReduce, source, target, count, type, operation, 0}, comm, stream);
}

SIMULATED ncclResult_t ncclReduce(const void* source, void* target, size_t count, int type, int operation, int root,
                                  ncclComm_t comm, CUstream stream) {
  return add({kReduce, source, target, count, type, operation, root}, comm, stream);
}

SIMULATED ncclResult_t ncclBroadcast(const void* source, void* target, size_t count, int type, int root,
                                     ncclComm_t comm, CUstream stream) {
  return add({kBroadcast, source, target, count, type, 0, root}, comm, stream);
}

SIMULATED ncclResult_t ncclSend(const void* source, size_t count, int type, int peer, ncclComm_t comm,
                                CUstream stream) {
  return add({kSend, source, nullptr, count, type, 0, peer}, comm, stream);
}

SIMULATED ncclResult_t ncclRecv(void* target, size_t count, int type, int peer, ncclComm_t comm, CUstream stream) {
  return add({kReceive, nullptr, target, count, type, 0, peer}, comm, stream);
}

#pragma once

// The state of the simulated machine. SIMULATED_CARDS, SIMULATED_CARD_MEGABYTES and SIMULATED_MULTIPROCESSORS choose
// its size.

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "simulator.h"

using Work = std::function<void()>;

struct CUgraph_st {
  int card;
  std::vector<Work> nodes;
};

struct CUstream_st {
  // Work, or else a wait until another stream has done so many items.
  struct Item {
    Work work;
    CUstream_st* awaited = nullptr;
    size_t count = 0;
  };

  int card = 0;
  std::deque<Item> queue;
  size_t done = 0;
  std::unique_ptr<CUgraph_st> capture;
  bool capture_is_broken = false;

  size_t queued() const { return done + queue.size(); }
};

struct CUctx_st {
  int card = 0;
  std::byte* memory = nullptr;
  size_t extent = 0;  // of the addresses that have ever been used
  size_t used = 0;
  std::map<const std::byte*, size_t> allocations;
  std::vector<CUstream_st*> streams;  // the default one first
};

namespace simulator {

inline constexpr size_t kAddressSpace = size_t{1} << 38;  // of each card

struct Machine {
  std::recursive_mutex mutex;
  int process = 0;  // that called cuInit
  bool has_faulted = false;
  size_t card_bytes = 0;
  std::deque<CUctx_st> cards;
  std::map<const std::byte*, size_t> pinned;
};
Machine& machine();

// Runs `body` with the machine locked, unless the driver has not started, has faulted, or has no current context.
CUresult in_context(const std::function<CUresult(CUctx_st&)>& body);

// Lets the process touch one card's memory, or with -1 none. Returns the card that was open.
int open_memory(int card);
bool is_pinned(const void* address, size_t bytes);

// Runs all that the card has queued.
CUresult finish_card(CUctx_st& card);
// Ends in failure the capture that `stream` is in.
CUresult break_capture(CUstream stream, const char* what);

// Makes `card` the current one for queued work.
class Running {
 public:
  explicit Running(int card);
  ~Running();

 private:
  CUctx_st* outer_;
};

}  // namespace simulator

#pragma once

// What the simulated driver offers to the other simulated libraries, which link to it.
//
// Each folder here is one library with NVIDIA's C interface, which Sampan finds through LD_LIBRARY_PATH. They are
// strict where a real card would be silently wrong. A card's memory can be touched only by work that runs on that
// card, and work runs as late as it may: when something waits for it.

#include <functional>
#include <string>

#include "kernels/cuda/api/driver.h"

// Marks a function of NVIDIA's interface.
#define SIMULATED extern "C" [[gnu::visibility("default")]]

#pragma GCC visibility push(default)
namespace simulator {

using namespace sampan::cuda;  // NOLINT(google-build-using-namespace)

// The card whose context is current on this thread, or -1. Inside queued work, the card that runs it.
int current_card();

// Whether the range lies inside one live allocation of the current card, or in pinned memory.
bool is_card_memory(const void* address, size_t bytes);

// Whether the current card has no memory left for a module or a library's handle.
bool is_full();

// Queues `work` on a stream of the current card, or adds it to the graph that the stream is capturing. It must hold
// copies of all that it needs from the host. If it throws, the card has faulted, and every later call fails.
CUresult enqueue(CUstream stream, std::function<void()> work);

// Runs what the stream has queued. It is an error during a capture.
CUresult finish(CUstream stream);

// For queued work: events will show that it has taken so much longer than it has.
void pretend_to_take(int minutes);

bool is_capturing(CUstream stream);

// Prints why a call is refused, and returns `code`.
int refuse(int code, const std::string& reason);

// Adds to a count that tests read with `simulatorCount(name)`.
void count(const char* name);

}  // namespace simulator
#pragma GCC visibility pop

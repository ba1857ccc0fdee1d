#pragma once

// The cards, as the code of this folder sees them.

#include <shared_mutex>

#include "kernels/cuda/api/driver.h"
#include "sampan/core/gpu.h"

namespace sampan::cuda {

// The size of an array with an element for each card.
inline constexpr int kMaxCards = 64;

struct Card {
  int index = 0;
  gpu::CardProperties properties;
  CUcontext context = nullptr;

  Device device() const { return {DeviceType::gpu, static_cast<int16_t>(index)}; }
  // Where this thread queues its work now. During a capture it is the capturing stream.
  CUstream stream() const;
};

// Makes the card's primary context this thread's current one. It is so already when a kernel is called.
const Card& use_card(int index);
inline const Card& use_card(Device device) { return use_card(device.index); }

// A card that is in use, made current, for what any will do. Null while there is none.
const Card* use_any_card();

// A child of `fork` inherits the driver's state, but can make no call, not even to free something.
bool is_usable_in_this_process();

// Raises unless the driver's `result` is success. `action` completes "cannot ...".
void check_driver(CUresult result, const char* action);

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// Whether this thread's work is being recorded as a graph, and not run.
bool is_capturing();
// To be called before whatever a graph cannot hold, such as waiting for the card. It ends a capture by throwing, and
// the work is then run plainly. Copies from and to the host call it themselves.
using gpu::refuse_capture;

// The driver forbids waiting for a whole card while one of its streams is captured. Such a wait locks this, and
// captures share it.
std::shared_mutex& capture_mutex(int card);

// `check` is called whenever the host has waited for a card, and raises what kernels have reported meanwhile.
void set_fault_check(void (*check)(const Card&));
void raise_faults(const Card& card);

}  // namespace sampan::cuda

#pragma once

// Where new tensors go.

#include <atomic>
#include <optional>

#include "sampan/core/device.h"

namespace sampan {

namespace detail {
extern std::atomic<bool> gpu_in_use;
}

// False until a card is first chosen or given a tensor. Until then nothing need ask where a tensor is.
inline bool gpu_in_use() { return detail::gpu_in_use.load(std::memory_order_relaxed); }
void note_gpu_in_use();

inline bool is_gpu(Device device) { return device.type == DeviceType::gpu; }

// The card of that number, or for -1 the CPU. Raises for a card that this process cannot use.
Device usable_device(int64_t card);
inline int card_number(Device device) { return is_gpu(device) ? device.index : -1; }

// Where an operator with no tensor to follow puts its result: the thread's innermost scope, else the process's choice.
Device current_device();
// A child of `fork` starts on the CPU again.
void set_current_device(Device device);

// Returns what it was. Most callers want a `DeviceScope`.
std::optional<Device> exchange_scoped_device(std::optional<Device> device);

class DeviceScope {
 public:
  explicit DeviceScope(Device device) : outer_(exchange_scoped_device(device)) {}
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() { exchange_scoped_device(outer_); }

 private:
  std::optional<Device> outer_;
};

}  // namespace sampan

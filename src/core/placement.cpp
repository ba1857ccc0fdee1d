#include "sampan/core/placement.h"

#include <utility>

#include "core/system.h"
#include "sampan/core/gpu.h"

namespace sampan {
namespace {

std::atomic<int16_t> chosen_card{-1};
thread_local std::optional<Device> scoped_device;

}  // namespace

std::atomic<bool> detail::gpu_in_use{false};

void note_gpu_in_use() {
  if (detail::gpu_in_use.exchange(true)) return;
  system::on_fork(nullptr, nullptr, [] {
    chosen_card = -1;
    scoped_device.reset();
  });
}

Device usable_device(int64_t card) {
  if (card == -1) return {};
  check(std::in_range<int16_t>(card), "no card has the number {}.", card);
  gpu::require_card(static_cast<int>(card));
  note_gpu_in_use();
  return {DeviceType::gpu, static_cast<int16_t>(card)};
}

Device current_device() {
  if (!gpu_in_use()) return {};
  if (scoped_device) return *scoped_device;
  const int16_t card = chosen_card.load(std::memory_order_relaxed);
  return card < 0 ? Device{} : Device{DeviceType::gpu, card};
}

void set_current_device(Device device) {
  chosen_card = is_gpu(device) ? usable_device(device.index).index : int16_t{-1};
}

std::optional<Device> exchange_scoped_device(std::optional<Device> device) {
  if (device && is_gpu(*device)) note_gpu_in_use();
  return std::exchange(scoped_device, device);
}

}  // namespace sampan

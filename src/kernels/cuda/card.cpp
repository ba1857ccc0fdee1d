#include "kernels/cuda/card.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/system.h"
#include "sampan/core/placement.h"

namespace sampan::cuda {
namespace {

constexpr int kOldestDriver = 13000;

std::atomic<bool> is_forked{false};
std::atomic<void (*)(const Card&)> fault_check{nullptr};
std::atomic<int> first_used{-1};

std::string error_text(CUresult result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &meaning);
  return name != nullptr && meaning != nullptr ? format_text("{} ({})", meaning, name)
                                               : format_text("error {}", result);
}

struct Driver {
  Driver() : problem(driver_library.problem()) {
    if (!problem.empty()) return;
    int version = 0;
    CUresult result = cuInit(0);
    if (result == CUDA_SUCCESS) result = cuDriverGetVersion(&version);
    if (result == CUDA_SUCCESS) result = cuDeviceGetCount(&card_count);
    if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && card_count == 0)) {
      problem = "NVIDIA's driver finds no card. Check nvidia-smi and CUDA_VISIBLE_DEVICES.";
    } else if (result != CUDA_SUCCESS) {
      problem = format_text("NVIDIA's driver cannot start: {}.", error_text(result));
    } else if (version < kOldestDriver) {
      problem = format_text("NVIDIA's driver is for CUDA {}.{}, but must be for {}.0 or later.", version / 1000,
                            version % 1000 / 10, kOldestDriver / 1000);
    }
    card_count = problem.empty() ? std::min(card_count, kMaxCards) : 0;
    if (problem.empty()) system::on_fork(nullptr, nullptr, [] { is_forked = true; });
  }

  std::string problem;
  int card_count = 0;
  std::array<Card, kMaxCards> cards;
  std::array<std::once_flag, kMaxCards> described;
  std::array<std::once_flag, kMaxCards> opened;
  std::array<std::shared_mutex, kMaxCards> captures;
};

Driver& driver() {
  static auto* const started = new Driver;  // tensors may outlive static objects
  return *started;
}

CUdevice handle_of(int index) {
  CUdevice device = 0;
  check_driver(cuDeviceGet(&device, index), "find the card");
  return device;
}

// This makes no context, which would take hundreds of megabytes of the card.
Card& described_card(int index) {
  gpu::require_card(index);
  Card& card = driver().cards[index];
  std::call_once(driver().described[index], [&] {
    const CUdevice device = handle_of(index);
    const auto attribute = [&](int which) {
      int value = 0;
      check_driver(cuDeviceGetAttribute(&value, which, device), "describe the card");
      return value;
    };
    std::array<char, 256> name{};
    check_driver(cuDeviceGetName(name.data(), name.size() - 1, device), "describe the card");
    card.index = index;
    card.properties = {name.data(), attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                       attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                       attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
    check_driver(cuDeviceTotalMem_v2(&card.properties.total_bytes, device), "describe the card");
  });
  return card;
}

}  // namespace

const Card& use_card(int index) {
  Card& card = described_card(index);
  std::call_once(driver().opened[index], [&] {
    check_driver(cuDevicePrimaryCtxRetain(&card.context, handle_of(index)), "open the card");
    int none = -1;
    first_used.compare_exchange_strong(none, index);
    note_gpu_in_use();
  });
  // Another library in the process may have changed it.
  CUcontext current = nullptr;
  check_driver(cuCtxGetCurrent(&current), "find the current card");
  if (current != card.context) check_driver(cuCtxSetCurrent(card.context), "choose the card");
  return card;
}

const Card* use_any_card() {
  if (first_used < 0 || is_forked) return nullptr;
  const Device device = current_device();
  return &use_card(is_gpu(device) ? device.index : first_used.load());
}

bool is_usable_in_this_process() { return !is_forked; }

void check_driver(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::out_of_memory : ErrorKind::precondition,
       "NVIDIA's driver cannot {}: {}.", action, error_text(result));
}

std::shared_mutex& capture_mutex(int card) { return driver().captures[card]; }

void set_fault_check(void (*check)(const Card&)) { fault_check = check; }

void raise_faults(const Card& card) {
  if (const auto check = fault_check.load()) check(card);
}

}  // namespace sampan::cuda

namespace sampan::gpu {

int card_count() { return cuda::driver().card_count; }

void require_card(int card) {
  const cuda::Driver& driver = cuda::driver();
  check(driver.problem.empty(), "cannot use gpu:{}: {}", card, driver.problem);
  check(card >= 0 && card < driver.card_count, "cannot use gpu:{}: this machine's cards are numbered from 0 to {}.",
        card, driver.card_count - 1);
  check(cuda::is_usable_in_this_process(), ErrorKind::precondition,
        "cannot use gpu:{}: this process was forked after NVIDIA's driver had started. Keep its work on the CPU, or "
        "start it with the 'spawn' method.",
        card);
}

const CardProperties& properties(int card) { return cuda::described_card(card).properties; }

void synchronize(int card) {
  refuse_capture();
  const cuda::Card& used = cuda::use_card(card);
  const std::lock_guard no_capture(cuda::capture_mutex(card));
  cuda::check_driver(cuda::cuCtxSynchronize(), "finish the card's work");
  cuda::raise_faults(used);
}

}  // namespace sampan::gpu

// Starting the driver, the cards and their contexts.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "driver/machine.h"

using namespace simulator;

namespace {

thread_local CUctx_st* current = nullptr;

long setting(const char* name, long otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::atol(text) : otherwise;
}

// As the real driver, this one serves no child of the process that started it.
bool has_started() { return machine().process == getpid(); }

CUresult check_card(CUdevice card) {
  if (!has_started()) return CUDA_ERROR_NOT_INITIALIZED;
  return card >= 0 && card < std::ssize(machine().cards) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

}  // namespace

Machine& simulator::machine() {
  static auto* const only = new Machine;
  return *only;
}

int simulator::current_card() { return current != nullptr ? current->card : -1; }

CUresult simulator::in_context(const std::function<CUresult(CUctx_st&)>& body) {
  if (!has_started()) return refuse(CUDA_ERROR_NOT_INITIALIZED, "this process has not started the driver");
  const std::lock_guard lock(machine().mutex);
  if (machine().has_faulted) return CUDA_ERROR_ILLEGAL_ADDRESS;
  return current != nullptr ? body(*current) : refuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
}

Running::Running(int card) : outer_(std::exchange(current, &machine().cards[card])) { open_memory(card); }

Running::~Running() { current = outer_; }

SIMULATED CUresult cuInit(unsigned flags) {
  Machine& all = machine();
  if (all.process != 0) return has_started() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
  const std::lock_guard lock(all.mutex);
  const long cards = setting("SIMULATED_CARDS", 3);
  if (cards == 0) return CUDA_ERROR_NO_DEVICE;
  all.card_bytes = static_cast<size_t>(setting("SIMULATED_CARD_MEGABYTES", 2048)) << 20;
  for (int index = std::ssize(all.cards); index < cards; ++index) {
    void* const memory = mmap(nullptr, kAddressSpace, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    all.cards.push_back({index, static_cast<std::byte*>(memory)});
    all.cards.back().streams.push_back(new CUstream_st{index});
  }
  all.process = getpid();
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuDriverGetVersion(int* version) {
  *version = static_cast<int>(setting("SIMULATED_DRIVER_VERSION", 13000));
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuGetErrorName(CUresult error, const char** text) {
#define NAME_IF_EQUAL(name, value) \
  if (error == (value) && std::string(#name).starts_with("CUDA_")) return *text = #name, CUDA_SUCCESS;
  SAMPAN_DRIVER_CONSTANTS(NAME_IF_EQUAL)
  *text = nullptr;
  return CUDA_ERROR_INVALID_VALUE;
}

SIMULATED CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = "simulated error";
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(machine().cards.size());
  return check_card(0);
}

SIMULATED CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return check_card(ordinal);
}

SIMULATED CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  std::snprintf(name, length, "Simulated card %d", device);
  return check_card(device);
}

SIMULATED CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  std::snprintf(id, length, "0000:%02x:00.0", device);
  return check_card(device);
}

SIMULATED CUresult cuDeviceGetAttribute(int* value, int attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = setting("SIMULATED_MULTIPROCESSORS", 2); break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = setting("SIMULATED_CAPABILITY", 90) / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = setting("SIMULATED_CAPABILITY", 90) % 10; break;
    default: return refuse(CUDA_ERROR_INVALID_VALUE, "no such attribute of a card");
  }
  return check_card(device);
}

SIMULATED CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  *bytes = machine().card_bytes;
  return check_card(device);
}

SIMULATED CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (const CUresult error = check_card(device)) return error;
  count(("contexts of card " + std::to_string(device)).c_str());
  *context = &machine().cards[device];
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return check_card(0);
}

SIMULATED CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return check_card(0);
}

SIMULATED CUresult cuCtxSynchronize() {
  return in_context([](CUctx_st& card) {
    for (CUstream stream : card.streams) {
      if (stream->capture) return break_capture(stream, "any thread's waiting for the card");
    }
    return finish_card(card);
  });
}

// Loading and launching what the simulated NVRTC has compiled.

#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "driver/blocks.h"
#include "driver/machine.h"

using namespace simulator;

SIMULATED CUresult cuDeviceGetAttribute(int* value, int attribute, CUdevice card);

struct CUfunc_st {
  int card;
  const KernelEntry* entry;
};
struct CUmod_st {
  CUfunc_st function;
};

namespace {

constexpr size_t kMostParameterBytes = 4096;

struct alignas(16) Parameter {
  std::byte bytes[kMostParameterBytes];
};

int capability_of(int card) {
  int major = 0;
  int minor = 0;
  cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, card);
  cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, card);
  return major * 10 + minor;
}

void* open_library(const void* bytes, size_t size) {
  static int opened = 0;  // dlopen takes a name that it has seen for the same library
  std::string path =
      std::filesystem::temp_directory_path() / ("simulated-module-" + std::to_string(opened++) + "-XXXXXX");
  const int descriptor = mkstemp(path.data());
  const bool is_whole = write(descriptor, bytes, size) == static_cast<ssize_t>(size);
  close(descriptor);
  void* const library = is_whole ? dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  unlink(path.c_str());
  return library;
}

}  // namespace

SIMULATED CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context([&](CUctx_st& card) {
    if (std::strncmp(static_cast<const char*>(image), kImageMagic, sizeof kImageMagic) != 0) {
      return refuse(CUDA_ERROR_INVALID_IMAGE, "a module that the simulated NVRTC did not compile");
    }
    if (is_full()) return CUDA_ERROR_OUT_OF_MEMORY;
    ImageHeader header{};
    std::memcpy(&header, image, sizeof header);
    if (header.is_portable ? header.capability > capability_of(card.card)
                           : header.capability != capability_of(card.card)) {
      return refuse(CUDA_ERROR_INVALID_IMAGE, "a module for another compute capability");
    }
    void* const library = open_library(static_cast<const char*>(image) + sizeof header, header.library_bytes);
    if (library == nullptr)
      return refuse(CUDA_ERROR_INVALID_IMAGE, std::string("a module cannot be opened: ") + dlerror());
    *module = new CUmod_st{{card.card, static_cast<const KernelEntry*>(dlsym(library, "simulated_kernel"))}};
    count("modules");
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = &module->function;
  return std::strcmp(name, module->function.entry->name) == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

SIMULATED CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                                  unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                  CUstream stream, void** parameters, void** extra) {
  return in_context([&](CUctx_st& card) {
    if (function->card != card.card) return refuse(CUDA_ERROR_INVALID_HANDLE, "a kernel of another card");
    const KernelEntry& kernel = *function->entry;
    if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024 ||
        kernel.parameter_bytes > kMostParameterBytes) {
      return refuse(CUDA_ERROR_INVALID_VALUE, std::string("a launch beyond a card's limits, of ") + kernel.name);
    }
    if (grid_y * grid_z * block_y * block_z != 1 || threads % 32 != 0 || shared_bytes != 0 || extra != nullptr) {
      return refuse(CUDA_ERROR_INVALID_VALUE, "only one-dimensional launches of whole warps are simulated");
    }
    const auto parameter = std::make_shared<Parameter>();
    std::memcpy(parameter->bytes, parameters[0], kernel.parameter_bytes);
    count("launches");
    return enqueue(stream, [=, &kernel] { run_blocks(kernel, blocks, threads, parameter->bytes); });
  });
}

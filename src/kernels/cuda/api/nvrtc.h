#pragma once

// What Sampan uses of nvrtc.h.

#include <cstddef>

#include "kernels/cuda/loader.h"

struct _nvrtcProgram;  // NOLINT(bugprone-reserved-identifier): NVIDIA's name

namespace sampan::cuda {

using nvrtcResult = int;
using nvrtcProgram = _nvrtcProgram*;

// X(name, value)
#define SAMPAN_NVRTC_CONSTANTS(X)  \
  X(NVRTC_SUCCESS, 0)              \
  X(NVRTC_ERROR_INVALID_OPTION, 5) \
  X(NVRTC_ERROR_COMPILATION, 6)

// X(result, name, parameters)
#define SAMPAN_NVRTC_FUNCTIONS(X)                                                           \
  X(const char*, nvrtcGetErrorString, (nvrtcResult))                                        \
  X(nvrtcResult, nvrtcVersion, (int*, int*))                                                \
  X(nvrtcResult, nvrtcGetNumSupportedArchs, (int*))                                         \
  X(nvrtcResult, nvrtcGetSupportedArchs, (int*))                                            \
  X(nvrtcResult, nvrtcCreateProgram,                                                        \
    (nvrtcProgram*, const char*, const char*, int, const char* const*, const char* const*)) \
  X(nvrtcResult, nvrtcDestroyProgram, (nvrtcProgram*))                                      \
  X(nvrtcResult, nvrtcCompileProgram, (nvrtcProgram, int, const char* const*))              \
  X(nvrtcResult, nvrtcGetProgramLogSize, (nvrtcProgram, size_t*))                           \
  X(nvrtcResult, nvrtcGetProgramLog, (nvrtcProgram, char*))                                 \
  X(nvrtcResult, nvrtcGetPTXSize, (nvrtcProgram, size_t*))                                  \
  X(nvrtcResult, nvrtcGetPTX, (nvrtcProgram, char*))                                        \
  X(nvrtcResult, nvrtcGetCUBINSize, (nvrtcProgram, size_t*))                                \
  X(nvrtcResult, nvrtcGetCUBIN, (nvrtcProgram, char*))

#define SAMPAN_CONSTANT(name, value) inline constexpr int name = value;
SAMPAN_NVRTC_CONSTANTS(SAMPAN_CONSTANT)
#undef SAMPAN_CONSTANT

inline constexpr const char* kNvrtcFiles[] = {"libnvrtc.so.13"};
// The wheels of 13.0 do not find their own builtins.
inline constinit Library nvrtc_library{"NVIDIA's compiler, NVRTC,", kNvrtcFiles,
                                       "Install it with: pip install \"sampan[cuda]\"", "libnvrtc-builtins.so."};

// A simulator defines functions of these names itself.
#ifndef SAMPAN_SIMULATOR
#define SAMPAN_FUNCTION(result, name, parameters) \
  inline constinit Function<result parameters> name{nvrtc_library, #name};
SAMPAN_NVRTC_FUNCTIONS(SAMPAN_FUNCTION)
#undef SAMPAN_FUNCTION
#endif

}  // namespace sampan::cuda

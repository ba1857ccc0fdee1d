#pragma once

// What Sampan uses of cuda.h. A function has the name of its exported symbol, and an enumeration is an int.

#include <cstddef>

#include "kernels/cuda/loader.h"

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUmod_st;
struct CUstream_st;

namespace sampan::cuda {

using CUresult = int;
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUcontext = CUctx_st*;
using CUevent = CUevent_st*;
using CUfunction = CUfunc_st*;
using CUgraph = CUgraph_st*;
using CUgraphExec = CUgraphExec_st*;
using CUmodule = CUmod_st*;
using CUstream = CUstream_st*;

// X(name, value)
#define SAMPAN_DRIVER_CONSTANTS(X)                    \
  X(CUDA_SUCCESS, 0)                                  \
  X(CUDA_ERROR_INVALID_VALUE, 1)                      \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                      \
  X(CUDA_ERROR_NOT_INITIALIZED, 3)                    \
  X(CUDA_ERROR_NO_DEVICE, 100)                        \
  X(CUDA_ERROR_INVALID_DEVICE, 101)                   \
  X(CUDA_ERROR_INVALID_IMAGE, 200)                    \
  X(CUDA_ERROR_INVALID_CONTEXT, 201)                  \
  X(CUDA_ERROR_INVALID_HANDLE, 400)                   \
  X(CUDA_ERROR_ILLEGAL_STATE, 401)                    \
  X(CUDA_ERROR_NOT_FOUND, 500)                        \
  X(CUDA_ERROR_NOT_READY, 600)                        \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                  \
  X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)       \
  X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)       \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)     \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)              \
  X(CU_MEMORYTYPE_HOST, 1)                            \
  X(CU_STREAM_NON_BLOCKING, 1)                        \
  X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                \
  X(CU_EVENT_BLOCKING_SYNC, 1)                        \
  X(CU_EVENT_DISABLE_TIMING, 2)                       \
  X(CU_MEMHOSTALLOC_PORTABLE, 1)                      \
  X(CU_MEMHOSTALLOC_DEVICEMAP, 2)

// X(result, name, parameters)
#define SAMPAN_DRIVER_FUNCTIONS(X)                                                                   \
  X(CUresult, cuInit, (unsigned))                                                                    \
  X(CUresult, cuDriverGetVersion, (int*))                                                            \
  X(CUresult, cuGetErrorName, (CUresult, const char**))                                              \
  X(CUresult, cuGetErrorString, (CUresult, const char**))                                            \
  X(CUresult, cuDeviceGetCount, (int*))                                                              \
  X(CUresult, cuDeviceGet, (CUdevice*, int))                                                         \
  X(CUresult, cuDeviceGetName, (char*, int, CUdevice))                                               \
  X(CUresult, cuDeviceGetPCIBusId, (char*, int, CUdevice))                                           \
  X(CUresult, cuDeviceGetAttribute, (int*, int, CUdevice))                                           \
  X(CUresult, cuDeviceTotalMem_v2, (size_t*, CUdevice))                                              \
  X(CUresult, cuDevicePrimaryCtxRetain, (CUcontext*, CUdevice))                                      \
  X(CUresult, cuCtxGetCurrent, (CUcontext*))                                                         \
  X(CUresult, cuCtxSetCurrent, (CUcontext))                                                          \
  X(CUresult, cuCtxSynchronize, ())                                                                  \
  X(CUresult, cuCtxGetStreamPriorityRange, (int*, int*))                                             \
  X(CUresult, cuMemGetInfo_v2, (size_t*, size_t*))                                                   \
  X(CUresult, cuMemAlloc_v2, (CUdeviceptr*, size_t))                                                 \
  X(CUresult, cuMemFree_v2, (CUdeviceptr))                                                           \
  X(CUresult, cuMemHostAlloc, (void**, size_t, unsigned))                                            \
  X(CUresult, cuMemHostGetDevicePointer_v2, (CUdeviceptr*, void*, unsigned))                         \
  X(CUresult, cuMemFreeHost, (void*))                                                                \
  X(CUresult, cuPointerGetAttributes, (unsigned, int*, void**, CUdeviceptr))                         \
  X(CUresult, cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void*, size_t, CUstream))                    \
  X(CUresult, cuMemcpyDtoHAsync_v2, (void*, CUdeviceptr, size_t, CUstream))                          \
  X(CUresult, cuMemcpyDtoDAsync_v2, (CUdeviceptr, CUdeviceptr, size_t, CUstream))                    \
  X(CUresult, cuMemcpyPeerAsync, (CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t, CUstream)) \
  X(CUresult, cuMemsetD32Async, (CUdeviceptr, unsigned, size_t, CUstream))                           \
  X(CUresult, cuMemsetD8Async, (CUdeviceptr, unsigned char, size_t, CUstream))                       \
  X(CUresult, cuStreamCreateWithPriority, (CUstream*, unsigned, int))                                \
  X(CUresult, cuStreamQuery, (CUstream))                                                             \
  X(CUresult, cuStreamSynchronize, (CUstream))                                                       \
  X(CUresult, cuStreamWaitEvent, (CUstream, CUevent, unsigned))                                      \
  X(CUresult, cuStreamBeginCapture_v2, (CUstream, int))                                              \
  X(CUresult, cuStreamEndCapture, (CUstream, CUgraph*))                                              \
  X(CUresult, cuEventCreate, (CUevent*, unsigned))                                                   \
  X(CUresult, cuEventDestroy_v2, (CUevent))                                                          \
  X(CUresult, cuEventRecord, (CUevent, CUstream))                                                    \
  X(CUresult, cuEventQuery, (CUevent))                                                               \
  X(CUresult, cuEventSynchronize, (CUevent))                                                         \
  X(CUresult, cuEventElapsedTime_v2, (float*, CUevent, CUevent))                                     \
  X(CUresult, cuGraphInstantiateWithFlags, (CUgraphExec*, CUgraph, unsigned long long))              \
  X(CUresult, cuGraphLaunch, (CUgraphExec, CUstream))                                                \
  X(CUresult, cuGraphExecDestroy, (CUgraphExec))                                                     \
  X(CUresult, cuGraphDestroy, (CUgraph))                                                             \
  X(CUresult, cuModuleLoadData, (CUmodule*, const void*))                                            \
  X(CUresult, cuModuleGetFunction, (CUfunction*, CUmodule, const char*))                             \
  X(CUresult, cuLaunchKernel,                                                                        \
    (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void**, void**))

#define SAMPAN_CONSTANT(name, value) inline constexpr int name = value;
SAMPAN_DRIVER_CONSTANTS(SAMPAN_CONSTANT)
#undef SAMPAN_CONSTANT

inline constexpr const char* kDriverFiles[] = {"libcuda.so.1"};
inline constinit Library driver_library{"NVIDIA's driver", kDriverFiles,
                                        "A GPU needs the driver for CUDA 13 or later, which pip cannot install."};

// A simulator defines functions of these names itself.
#ifndef SAMPAN_SIMULATOR
#define SAMPAN_FUNCTION(result, name, parameters) \
  inline constinit Function<result parameters> name{driver_library, #name};
SAMPAN_DRIVER_FUNCTIONS(SAMPAN_FUNCTION)
#undef SAMPAN_FUNCTION
#endif

}  // namespace sampan::cuda

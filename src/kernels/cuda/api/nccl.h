#pragma once

// What Sampan uses of nccl.h. An enumeration is an int.

#include "kernels/cuda/api/driver.h"

namespace sampan::cuda {

using ncclResult_t = int;
using ncclComm_t = struct ncclComm*;

struct ncclUniqueId {
  char internal[128];
};

// X(name, value)
#define SAMPAN_NCCL_CONSTANTS(X) \
  X(ncclSuccess, 0)              \
  X(ncclUnhandledCudaError, 1)   \
  X(ncclSystemError, 2)          \
  X(ncclInvalidArgument, 4)      \
  X(ncclInvalidUsage, 5)         \
  X(ncclRemoteError, 6)          \
  X(ncclInProgress, 7)           \
  X(ncclSum, 0)                  \
  X(ncclProd, 1)                 \
  X(ncclMax, 2)                  \
  X(ncclMin, 3)                  \
  X(ncclAvg, 4)                  \
  X(ncclInt8, 0)                 \
  X(ncclUint8, 1)                \
  X(ncclInt32, 2)                \
  X(ncclInt64, 4)                \
  X(ncclFloat16, 6)              \
  X(ncclFloat32, 7)              \
  X(ncclFloat64, 8)              \
  X(ncclBfloat16, 9)

// X(result, name, parameters)
#define SAMPAN_NCCL_FUNCTIONS(X)                                                                 \
  X(ncclResult_t, ncclGetVersion, (int*))                                                        \
  X(const char*, ncclGetErrorString, (ncclResult_t))                                             \
  X(const char*, ncclGetLastError, (ncclComm_t))                                                 \
  X(ncclResult_t, ncclGetUniqueId, (ncclUniqueId*))                                              \
  X(ncclResult_t, ncclCommInitRank, (ncclComm_t*, int, ncclUniqueId, int))                       \
  X(ncclResult_t, ncclCommDestroy, (ncclComm_t))                                                 \
  X(ncclResult_t, ncclCommGetAsyncError, (ncclComm_t, ncclResult_t*))                            \
  X(ncclResult_t, ncclGroupStart, ())                                                            \
  X(ncclResult_t, ncclGroupEnd, ())                                                              \
  X(ncclResult_t, ncclAllReduce, (const void*, void*, size_t, int, int, ncclComm_t, CUstream))   \
  X(ncclResult_t, ncclReduce, (const void*, void*, size_t, int, int, int, ncclComm_t, CUstream)) \
  X(ncclResult_t, ncclBroadcast, (const void*, void*, size_t, int, int, ncclComm_t, CUstream))   \
  X(ncclResult_t, ncclSend, (const void*, size_t, int, int, ncclComm_t, CUstream))               \
  X(ncclResult_t, ncclRecv, (void*, size_t, int, int, ncclComm_t, CUstream))

#define SAMPAN_CONSTANT(name, value) inline constexpr int name = value;
SAMPAN_NCCL_CONSTANTS(SAMPAN_CONSTANT)
#undef SAMPAN_CONSTANT

inline constexpr const char* kNcclFiles[] = {"libnccl.so.2"};
inline constinit Library nccl_library{"NCCL", kNcclFiles, "Install it with: pip install \"sampan[cuda]\""};

// A simulator defines functions of these names itself.
#ifndef SAMPAN_SIMULATOR
#define SAMPAN_FUNCTION(result, name, parameters) \
  inline constinit Function<result parameters> name{nccl_library, #name};
SAMPAN_NCCL_FUNCTIONS(SAMPAN_FUNCTION)
#undef SAMPAN_FUNCTION
#endif

}  // namespace sampan::cuda

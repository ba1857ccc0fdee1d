#pragma once

// What Sampan uses of cublasLt.h. An enumeration is an int.

#include <cstdint>

#include "kernels/cuda/api/driver.h"

namespace sampan::cuda {

using cublasStatus_t = int;
using cublasLtHandle_t = struct cublasLtContext*;
using cublasLtMatmulDesc_t = struct cublasLtMatmulDescOpaque_t*;
using cublasLtMatmulPreference_t = struct cublasLtMatmulPreferenceOpaque_t*;
using cublasLtMatrixLayout_t = struct cublasLtMatrixLayoutOpaque_t*;

struct cublasLtMatmulAlgo_t {
  uint64_t data[8];
};

struct cublasLtMatmulHeuristicResult_t {
  cublasLtMatmulAlgo_t algo;
  size_t workspaceSize;
  cublasStatus_t state;
  float wavesCount;
  int reserved[4];
};

// X(name, value)
#define SAMPAN_CUBLASLT_CONSTANTS(X)                \
  X(CUBLAS_STATUS_SUCCESS, 0)                       \
  X(CUBLAS_STATUS_NOT_INITIALIZED, 1)               \
  X(CUBLAS_STATUS_ALLOC_FAILED, 3)                  \
  X(CUBLAS_STATUS_INVALID_VALUE, 7)                 \
  X(CUBLAS_STATUS_EXECUTION_FAILED, 13)             \
  X(CUBLAS_STATUS_NOT_SUPPORTED, 15)                \
  X(CUBLAS_OP_N, 0)                                 \
  X(CUBLAS_OP_T, 1)                                 \
  X(CUBLAS_COMPUTE_32F, 68)                         \
  X(CUBLAS_COMPUTE_32F_FAST_TF32, 77)               \
  X(CUBLAS_COMPUTE_64F, 70)                         \
  X(CUDA_R_32F, 0)                                  \
  X(CUDA_R_64F, 1)                                  \
  X(CUDA_R_16F, 2)                                  \
  X(CUDA_R_16BF, 14)                                \
  X(CUDA_C_32F, 4)                                  \
  X(CUDA_C_64F, 5)                                  \
  X(CUBLASLT_EPILOGUE_DEFAULT, 1)                   \
  X(CUBLASLT_EPILOGUE_RELU, 2)                      \
  X(CUBLASLT_EPILOGUE_BIAS, 4)                      \
  X(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)      \
  X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)          \
  X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6) \
  X(CUBLASLT_MATMUL_DESC_TRANSA, 3)                 \
  X(CUBLASLT_MATMUL_DESC_TRANSB, 4)                 \
  X(CUBLASLT_MATMUL_DESC_EPILOGUE, 7)               \
  X(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)           \
  X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)    \
  X(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)  \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)  \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)  \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)  \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)

// X(result, name, parameters)
#define SAMPAN_CUBLASLT_FUNCTIONS(X)                                                                                 \
  X(cublasStatus_t, cublasLtCreate, (cublasLtHandle_t*))                                                             \
  X(const char*, cublasLtGetStatusName, (cublasStatus_t))                                                            \
  X(cublasStatus_t, cublasLtMatrixLayoutCreate, (cublasLtMatrixLayout_t*, int, uint64_t, uint64_t, int64_t))         \
  X(cublasStatus_t, cublasLtMatrixLayoutSetAttribute, (cublasLtMatrixLayout_t, int, const void*, size_t))            \
  X(cublasStatus_t, cublasLtMatrixLayoutDestroy, (cublasLtMatrixLayout_t))                                           \
  X(cublasStatus_t, cublasLtMatmulDescCreate, (cublasLtMatmulDesc_t*, int, int))                                     \
  X(cublasStatus_t, cublasLtMatmulDescSetAttribute, (cublasLtMatmulDesc_t, int, const void*, size_t))                \
  X(cublasStatus_t, cublasLtMatmulDescDestroy, (cublasLtMatmulDesc_t))                                               \
  X(cublasStatus_t, cublasLtMatmulPreferenceCreate, (cublasLtMatmulPreference_t*))                                   \
  X(cublasStatus_t, cublasLtMatmulPreferenceSetAttribute, (cublasLtMatmulPreference_t, int, const void*, size_t))    \
  X(cublasStatus_t, cublasLtMatmulPreferenceDestroy, (cublasLtMatmulPreference_t))                                   \
  X(cublasStatus_t, cublasLtMatmulAlgoGetHeuristic,                                                                  \
    (cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, \
     cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int, cublasLtMatmulHeuristicResult_t*, int*))               \
  X(cublasStatus_t, cublasLtMatmul,                                                                                  \
    (cublasLtHandle_t, cublasLtMatmulDesc_t, const void*, const void*, cublasLtMatrixLayout_t, const void*,          \
     cublasLtMatrixLayout_t, const void*, const void*, cublasLtMatrixLayout_t, void*, cublasLtMatrixLayout_t,        \
     const cublasLtMatmulAlgo_t*, void*, size_t, CUstream))

#define SAMPAN_CONSTANT(name, value) inline constexpr int name = value;
SAMPAN_CUBLASLT_CONSTANTS(SAMPAN_CONSTANT)
#undef SAMPAN_CONSTANT

inline constexpr const char* kCublasLtFiles[] = {"libcublasLt.so.13"};
inline constinit Library cublaslt_library{"cuBLAS", kCublasLtFiles, "Install it with: pip install \"sampan[cuda]\""};

// A simulator defines functions of these names itself.
#ifndef SAMPAN_SIMULATOR
#define SAMPAN_FUNCTION(result, name, parameters) \
  inline constinit Function<result parameters> name{cublaslt_library, #name};
SAMPAN_CUBLASLT_FUNCTIONS(SAMPAN_FUNCTION)
#undef SAMPAN_FUNCTION
#endif

}  // namespace sampan::cuda

// cuBLAS's matrices are stored by columns, and its bias runs down a column. So it is asked for the transposed result,
// y' x', in which an operand stored by rows needs no transposing.

#include "kernels/cuda/libraries/cublas_product.h"

#include "kernels/cuda/api/cublaslt.h"
#include "kernels/cuda/libraries/plan_cache.h"
#include "kernels/cuda/libraries/settings.h"

namespace sampan::cuda {
namespace {

// What NVIDIA advises for Hopper and later. A call takes only as much as its algorithm needs.
constexpr uint64_t kMostWorkspaceBytes = uint64_t{32} << 20;

void check_cublas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::out_of_memory : ErrorKind::precondition,
       "cuBLAS cannot {}: {}.", action, cublasLtGetStatusName(status));
}

template <class Pointer, auto& destroy, auto& set_attribute>
class Descriptor {
 public:
  template <class Create, class... Arguments>
  explicit Descriptor(const Create& create, Arguments... arguments) {
    check_cublas(create(&pointer_, arguments...), "make a descriptor");
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { destroy(pointer_); }

  Pointer get() const { return pointer_; }
  // The library checks the size of the value, so a caller names the documented type.
  template <class T>
  void set(int attribute, std::type_identity_t<T> value) const {
    check_cublas(set_attribute(pointer_, attribute, &value, sizeof(T)), "set an attribute");
  }

 private:
  Pointer pointer_ = nullptr;
};
using Operation = Descriptor<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy, cublasLtMatmulDescSetAttribute>;
using Preference =
    Descriptor<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreferenceSetAttribute>;

int data_type(DType dtype) {
  switch (dtype) {
    case DType::float16: return CUDA_R_16F;
    case DType::bfloat16: return CUDA_R_16BF;
    case DType::float32: return CUDA_R_32F;
    case DType::float64: return CUDA_R_64F;
    case DType::complex64: return CUDA_C_32F;
    default: return CUDA_C_64F;
  }
}

int compute_type(DType dtype) {
  if (real_dtype(dtype) == DType::float64) return CUBLAS_COMPUTE_64F;
  return dtype == DType::float32 && library_settings.products_use_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                       : CUBLAS_COMPUTE_32F;
}

// A batch of matrices as they lie in memory, seen as stored by columns.
struct Stored {
  explicit Stored(const Tensor& x)
      : order(*matrix_order(x)),
        rows(x.size(order.by_columns ? 1 : 2)),
        columns(x.size(order.by_columns ? 2 : 1)),
        batch(x.size(0)),
        batch_stride(batch == 1 ? 0 : x.stride(0)),
        alignment(alignment_of(x, batch_stride)) {}

  MatrixOrder order;
  int64_t rows;
  int64_t columns;
  int64_t batch;
  int64_t batch_stride;
  int64_t alignment;
};

struct MatrixLayout
    : Descriptor<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy, cublasLtMatrixLayoutSetAttribute> {
  MatrixLayout(const Stored& x, DType dtype)
      : Descriptor(cublasLtMatrixLayoutCreate, data_type(dtype), x.rows, x.columns, x.order.pitch) {
    if (x.batch == 1) return;
    set<int32_t>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(x.batch));
    set<int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.batch_stride);
  }
};

struct Problem {
  PlanKey key() const {
    PlanKey key{static_cast<int64_t>(dtype), compute, epilogue, bias_alignment, addend_alignment};
    for (const Stored* it : {&a, &b, &d}) {
      key.insert(key.end(), {it->order.by_columns, it->order.pitch, it->rows, it->columns, it->batch, it->batch_stride,
                             it->alignment});
    }
    return key;
  }

  Stored a;
  Stored b;
  Stored d;
  DType dtype;
  int compute;
  int epilogue;
  int64_t bias_alignment;
  int64_t addend_alignment;
};

struct Plan {
  explicit Plan(const Problem& it)
      : operation(cublasLtMatmulDescCreate, it.compute, data_type(is_half(it.dtype) ? DType::float32 : it.dtype)),
        a(it.a, it.dtype),
        b(it.b, it.dtype),
        d(it.d, it.dtype) {
    operation.set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, it.a.order.by_columns ? CUBLAS_OP_T : CUBLAS_OP_N);
    operation.set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, it.b.order.by_columns ? CUBLAS_OP_T : CUBLAS_OP_N);
    operation.set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, it.epilogue);
  }

  void set_bias(const Tensor& bias) const {
    if (bias.defined()) operation.set<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.bytes());
  }

  Operation operation;
  MatrixLayout a;
  MatrixLayout b;
  MatrixLayout d;
  cublasLtMatmulHeuristicResult_t choice{};
};

std::unique_ptr<Plan> make_plan(cublasLtHandle_t handle, const Problem& problem, const Tensor& bias) {
  auto plan = std::make_unique<Plan>(problem);
  plan->set_bias(bias);  // for its alignment
  const Preference preference(cublasLtMatmulPreferenceCreate);
  preference.set<uint64_t>(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspaceBytes);
  preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem.a.alignment);
  preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem.b.alignment);
  preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, problem.addend_alignment);
  preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, problem.d.alignment);
  // The other schemes add up the parts of a long product in the result's own precision.
  if (is_half(problem.dtype)) {
    preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  }
  int found = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(handle, plan->operation.get(), plan->a.get(), plan->b.get(), plan->d.get(),
                                     plan->d.get(), preference.get(), 1, &plan->choice, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return nullptr;
  check_cublas(status, "choose an algorithm");
  return found == 1 && plan->choice.state == CUBLAS_STATUS_SUCCESS ? std::move(plan) : nullptr;
}

struct State {
  State() { check_cublas(cublasLtCreate(&handle), "start"); }

  cublasLtHandle_t handle = nullptr;
  PlanCache<Plan> plans;
};

// A real number as cuBLAS reads a factor of any type.
struct Factor {
  explicit Factor(double value) : single{static_cast<float>(value), 0}, twice{value, 0} {}
  const void* as(DType dtype) const {
    return real_dtype(dtype) == DType::float64 ? static_cast<const void*>(twice) : single;
  }

  alignas(16) float single[2];
  alignas(16) double twice[2];
};

}  // namespace

std::optional<MatrixOrder> matrix_order(const Tensor& x) {
  for (const bool by_columns : {false, true}) {
    const int64_t along = by_columns ? -2 : -1;
    const int64_t across = by_columns ? -1 : -2;
    const int64_t pitch = x.size(across) == 1 ? x.size(along) : x.stride(across);
    if ((x.size(along) == 1 || x.stride(along) == 1) && pitch >= x.size(along) && pitch <= INT32_MAX) {
      return MatrixOrder{by_columns, pitch};
    }
  }
  return std::nullopt;
}

bool run_cublas(const Tensor& x, const Tensor& y, double factor, const Epilogue& epilogue, const Tensor& out) {
  const Card& card = use_card(out.device());
  const DType dtype = out.dtype();
  const Tensor& bias = epilogue.bias;
  const Tensor& addend = epilogue.addend.defined() ? epilogue.addend : out;
  const Stored result(out);
  const Problem problem{Stored(y),
                        Stored(x),
                        result,
                        dtype,
                        compute_type(dtype),
                        bias.defined() ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT,
                        bias.defined() ? alignment_of(bias) : 0,
                        alignment_of(addend, result.batch_stride)};
  auto& state = thread_state<State>(card);
  const Plan* const plan =
      state.plans.find(card, problem.key(), [&] { return make_plan(state.handle, problem, bias); });
  if (plan == nullptr) return false;

  plan->set_bias(bias);
  const size_t bytes = plan->choice.workspaceSize;
  const Tensor workspace = scratch_bytes(bytes, out.device());
  const Factor alpha(factor);
  const Factor beta(epilogue.addend.defined() ? 1 : 0);
  const cublasStatus_t status =
      cublasLtMatmul(state.handle, plan->operation.get(), alpha.as(dtype), y.bytes(), plan->a.get(), x.bytes(),
                     plan->b.get(), beta.as(dtype), addend.bytes(), plan->d.get(), out.bytes(), plan->d.get(),
                     &plan->choice.algo, bytes == 0 ? nullptr : workspace.bytes(), bytes, card.stream());
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;  // the heuristics do not make all of its checks
  check_cublas(status, "multiply");
  return true;
}

}  // namespace sampan::cuda

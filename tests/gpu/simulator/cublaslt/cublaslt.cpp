// cuBLASLt as its documentation has it: D = epilogue(alpha op(A) op(B) + beta C), on matrices stored by columns.

#include "kernels/cuda/api/cublaslt.h"

#include <algorithm>
#include <complex>
#include <map>
#include <vector>

#include "library_tools.h"

using namespace simulator;
using sampan::BFloat16;
using sampan::Float16;
using Number = std::complex<double>;

namespace {

// Attributes have a documented size and a default.
struct Attributes {
  struct Entry {
    size_t bytes;
    int64_t value;
  };

  int64_t operator[](int name) const { return entries.at(name).value; }

  int set(int name, const void* value, size_t bytes) {
    return guarded(kind, [&] {
      require(entries.contains(name) && entries[name].bytes == bytes && value != nullptr, CUBLAS_STATUS_INVALID_VALUE,
              "attribute " + std::to_string(name) + " does not have " + std::to_string(bytes) + " bytes");
      std::memcpy(&(entries[name].value = 0), value, bytes);
      transcribe("SIMULATED_CUBLAS_TRANSCRIPT", std::string(kind) + " " + std::to_string(name) + " " +
                                                    std::to_string(bytes) + " " + std::to_string(entries[name].value));
      return CUBLAS_STATUS_SUCCESS;
    });
  }

  const char* kind;
  std::map<int, Entry> entries;
};

}  // namespace

struct sampan::cuda::cublasLtContext {
  int card;
};

struct sampan::cuda::cublasLtMatrixLayoutOpaque_t {
  int type;
  int64_t rows;
  int64_t columns;
  int64_t pitch;
  Attributes attributes{
      "MatrixLayout",
      {{CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, {4, 1}}, {CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, {8, 0}}}};

  int64_t batch() const { return attributes[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT]; }
  int64_t batch_stride() const { return attributes[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET]; }
  int64_t position(int64_t item, int64_t row, int64_t column) const {
    return item * batch_stride() + column * pitch + row;
  }
};

struct sampan::cuda::cublasLtMatmulDescOpaque_t {
  int compute_type;
  int scale_type;
  Attributes attributes{"MatmulDesc",
                        {{CUBLASLT_MATMUL_DESC_TRANSA, {4, CUBLAS_OP_N}},
                         {CUBLASLT_MATMUL_DESC_TRANSB, {4, CUBLAS_OP_N}},
                         {CUBLASLT_MATMUL_DESC_EPILOGUE, {4, CUBLASLT_EPILOGUE_DEFAULT}},
                         {CUBLASLT_MATMUL_DESC_BIAS_POINTER, {8, 0}}}};
};

struct sampan::cuda::cublasLtMatmulPreferenceOpaque_t {
  Attributes attributes{"MatmulPreference",
                        {{CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, {8, 0}},
                         {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, {4, 7}},
                         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, {4, 256}},
                         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, {4, 256}},
                         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, {4, 256}},
                         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, {4, 256}}}};
};

namespace {

using Layout = cublasLtMatrixLayoutOpaque_t;

// What a cublasLtMatmulAlgo_t holds here. It needs all the alignment that it was promised.
struct Algorithm {
  uint64_t problem;
  uint64_t alignments[4];
  uint64_t bias_alignment;
  uint64_t workspace_bytes;
  uint64_t sums_in_output_type;
};
static_assert(sizeof(Algorithm) == sizeof(cublasLtMatmulAlgo_t));

template <class Body>
auto with_element(int type, const Body& body) {
  switch (type) {
    case CUDA_R_16F: return body(Float16{});
    case CUDA_R_16BF: return body(BFloat16{});
    case CUDA_R_32F: return body(float{});
    case CUDA_R_64F: return body(double{});
    case CUDA_C_32F: return body(std::complex<float>{});
    case CUDA_C_64F: return body(Number{});
    default: throw Refusal{CUBLAS_STATUS_INVALID_VALUE, "no such data type"};
  }
}
size_t item_bytes(int type) {
  return with_element(type, [](auto element) { return sizeof element; });
}
Number load(int type, const void* data, int64_t i) {
  return with_element(type, [&]<class T>(T) { return sampan::convert<Number>(static_cast<const T*>(data)[i]); });
}
void store(int type, void* data, int64_t i, Number value) {
  with_element(type, [&]<class T>(T) { static_cast<T*>(data)[i] = sampan::convert<T>(value); });
}
size_t extent(const Layout& it) {
  return (it.position(it.batch() - 1, it.rows - 1, it.columns - 1) + 1) * item_bytes(it.type);
}

struct Problem {
  cublasLtMatmulDescOpaque_t operation;
  Layout a, b, c, d;

  bool transposes(int name) const { return operation.attributes[name] == CUBLAS_OP_T; }
  int64_t depth() const { return transposes(CUBLASLT_MATMUL_DESC_TRANSA) ? a.rows : a.columns; }
  bool has(int step) const { return (operation.attributes[CUBLASLT_MATMUL_DESC_EPILOGUE] & step) != 0; }
  const void* bias() const {
    return reinterpret_cast<const void*>(operation.attributes[CUBLASLT_MATMUL_DESC_BIAS_POINTER]);
  }

  // The table of supported types.
  bool has_types() const {
    const auto is = [&](int compute, int scale) {
      return operation.compute_type == compute && operation.scale_type == scale;
    };
    if (a.type != d.type || b.type != d.type || c.type != d.type) return false;
    if (d.type == CUDA_R_16F || d.type == CUDA_R_16BF) return is(CUBLAS_COMPUTE_32F, CUDA_R_32F);
    if (d.type == CUDA_R_64F || d.type == CUDA_C_64F) return is(CUBLAS_COMPUTE_64F, d.type);
    return is(CUBLAS_COMPUTE_32F, d.type) || is(CUBLAS_COMPUTE_32F_FAST_TF32, d.type);
  }

  void check(cublasLtHandle_t handle) const {
    require(handle != nullptr && handle->card == current_card(), CUBLAS_STATUS_NOT_INITIALIZED,
            "the handle is another card's");
    const auto valid = [](bool condition, const char* reason) {
      require(condition, CUBLAS_STATUS_INVALID_VALUE, reason);
    };
    valid(has_types(), "these types do not go together");
    for (const Layout* it : {&a, &b, &c, &d}) {
      valid(it->rows > 0 && it->columns > 0 && std::max({it->rows, it->columns, it->pitch}) <= INT32_MAX,
            "a size is out of range");
      valid(it->pitch >= it->rows, "a leading dimension is less than the rows");
      valid(it->batch() == d.batch() && it->batch() > 0 && it->batch_stride() >= 0, "the batches differ");
    }
    const bool turns_b = transposes(CUBLASLT_MATMUL_DESC_TRANSB);
    valid((transposes(CUBLASLT_MATMUL_DESC_TRANSA) ? a.columns : a.rows) == d.rows &&
              (turns_b ? b.rows : b.columns) == d.columns && (turns_b ? b.columns : b.rows) == depth() &&
              c.rows == d.rows && c.columns == d.columns,
          "the sizes do not fit each other");
    valid(d.batch() == 1 || d.batch_stride() >= d.pitch * d.columns, "the results overlap");
    const int64_t epilogue = operation.attributes[CUBLASLT_MATMUL_DESC_EPILOGUE];
    valid(epilogue == CUBLASLT_EPILOGUE_DEFAULT ||
              (epilogue != 0 && (epilogue & ~(CUBLASLT_EPILOGUE_BIAS | CUBLASLT_EPILOGUE_RELU)) == 0),
          "no such epilogue");
    valid(!has(CUBLASLT_EPILOGUE_BIAS) || bias() != nullptr, "the epilogue has no bias");
  }

  uint64_t fingerprint() const {
    uint64_t sum = operation.compute_type;
    const auto mix = [&](int64_t value) { sum = sum * 1000003 + value; };
    for (const int name : {CUBLASLT_MATMUL_DESC_TRANSA, CUBLASLT_MATMUL_DESC_TRANSB, CUBLASLT_MATMUL_DESC_EPILOGUE}) {
      mix(operation.attributes[name]);
    }
    for (const Layout* it : {&a, &b, &c, &d}) {
      for (const int64_t value : {int64_t{it->type}, it->rows, it->columns, it->pitch, it->batch(), it->batch_stride()})
        mix(value);
    }
    return sum;
  }

  // One matrix of op(A) by rows, or of op(B) by columns.
  std::vector<Number> lines(const Layout& it, const void* data, int64_t item, bool is_line_a_column) const {
    std::vector<Number> values;
    const int64_t first = it.position(item, 0, 0);
    for (int64_t line = 0; line < (is_line_a_column ? it.columns : it.rows); ++line) {
      for (int64_t k = 0; k < (is_line_a_column ? it.rows : it.columns); ++k) {
        const Number value =
            load(it.type, data, first + (is_line_a_column ? line * it.pitch + k : k * it.pitch + line));
        const bool rounds = operation.compute_type == CUBLAS_COMPUTE_32F_FAST_TF32;
        values.push_back(rounds ? Number(as_tf32(value.real()), as_tf32(value.imag())) : value);
      }
    }
    return values;
  }

  Number inner_product(const Number* x, const Number* y, int64_t length, bool sums_in_output_type) const {
    const bool is_complex = d.type == CUDA_C_32F || d.type == CUDA_C_64F;
    Number sum = 0;
    for (int64_t k = 0; k < length; ++k) {
      sum += is_complex ? x[k] * y[k] : Number(x[k].real() * y[k].real());
      if (!sums_in_output_type || k % 16 != 15) continue;
      Number room;
      store(d.type, &room, 0, sum);
      sum = load(d.type, &room, 0);
    }
    return sum;
  }

  void run(Number alpha, const void* x, const void* y, Number beta, const void* addend, void* out,
           const Algorithm& how) const {
    const int64_t length = depth();
    const void* const offsets = has(CUBLASLT_EPILOGUE_BIAS) ? bias() : nullptr;
    const bool rectifies = has(CUBLASLT_EPILOGUE_RELU);
    for (int64_t item = 0; item < d.batch(); ++item) {
      const std::vector<Number> rows = lines(a, x, item, transposes(CUBLASLT_MATMUL_DESC_TRANSA));
      const std::vector<Number> columns = lines(b, y, item, !transposes(CUBLASLT_MATMUL_DESC_TRANSB));
      for (int64_t j = 0; j < d.columns; ++j) {
        const auto [from, to] = std::pair(c.position(item, 0, j), d.position(item, 0, j));
        for (int64_t i = 0; i < d.rows; ++i) {
          Number value = inner_product(&rows[i * length], &columns[j * length], length, how.sums_in_output_type != 0);
          value = alpha.imag() == 0 ? value * alpha.real() : value * alpha;
          if (beta != 0.0) value += beta * load(c.type, addend, from + i);
          if (offsets != nullptr) value += load(d.type, offsets, i);
          store(d.type, out, to + i, rectifies ? std::fmax(value.real(), 0) : value);
        }
      }
    }
  }
};

}  // namespace

SIMULATED const char* cublasLtGetStatusName(cublasStatus_t status) {
#define NAME(name, value) \
  if (std::string_view(#name).starts_with("CUBLAS_STATUS") && status == (value)) return #name;
  SAMPAN_CUBLASLT_CONSTANTS(NAME)
#undef NAME
  return "an unknown status";
}

SIMULATED cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  if (current_card() < 0) return refuse(CUBLAS_STATUS_NOT_INITIALIZED, "cublasLtCreate: no context is current");
  if (is_full()) return CUBLAS_STATUS_ALLOC_FAILED;
  count("cublas handles");
  *handle = new cublasLtContext{current_card()};
  return CUBLAS_STATUS_SUCCESS;
}

SIMULATED cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, int type, uint64_t rows,
                                                    uint64_t columns, int64_t pitch) {
  *layout = new Layout{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), pitch};
  return CUBLAS_STATUS_SUCCESS;
}

SIMULATED cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, int compute_type, int scale_type) {
  *operation = new cublasLtMatmulDescOpaque_t{compute_type, scale_type};
  return CUBLAS_STATUS_SUCCESS;
}

SIMULATED cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  *preference = new cublasLtMatmulPreferenceOpaque_t;
  return CUBLAS_STATUS_SUCCESS;
}

#define SET_AND_DESTROY(Kind)                                                                               \
  SIMULATED cublasStatus_t cublasLt##Kind##SetAttribute(cublasLt##Kind##_t it, int name, const void* value, \
                                                        size_t bytes) {                                     \
    return it->attributes.set(name, value, bytes);                                                          \
  }                                                                                                         \
  SIMULATED cublasStatus_t cublasLt##Kind##Destroy(cublasLt##Kind##_t it) {                                 \
    delete it;                                                                                              \
    return CUBLAS_STATUS_SUCCESS;                                                                           \
  }
SET_AND_DESTROY(MatrixLayout)
SET_AND_DESTROY(MatmulDesc)
SET_AND_DESTROY(MatmulPreference)
#undef SET_AND_DESTROY

SIMULATED cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                                        Layout* a, Layout* b, Layout* c, Layout* d,
                                                        cublasLtMatmulPreference_t preference, int requested,
                                                        cublasLtMatmulHeuristicResult_t* results, int* found) {
  return guarded(__func__, [&] {
    const Problem problem{*operation, *a, *b, *c, *d};
    problem.check(handle);
    require(requested > 0, CUBLAS_STATUS_INVALID_VALUE, "no algorithm is asked for");
    count("cublas plans");
    *found = 0;
    const Attributes& wishes = preference->attributes;
    Algorithm how{problem.fingerprint()};
    for (int i = 0; i < 4; ++i) how.alignments[i] = wishes[CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i];
    how.bias_alignment = problem.has(CUBLASLT_EPILOGUE_BIAS) ? 16 : 1;
    while (!is_aligned(problem.bias(), how.bias_alignment)) how.bias_alignment /= 2;
    // Nothing promises an algorithm for these, so a caller must have another way.
    const bool has_epilogue = !problem.has(CUBLASLT_EPILOGUE_DEFAULT);
    if (d->batch() > 65535 || (has_epilogue && (item_bytes(d->type) > 4 || d->batch() > 1 || d->rows == 1))) {
      return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    // A long product is split, if there is room for the parts.
    if (problem.depth() > 16 && wishes[CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES] >= 4096) {
      how.workspace_bytes = 4096;
      how.sums_in_output_type =
          (wishes[CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK] & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) != 0;
    }
    results[(*found)++] = {std::bit_cast<cublasLtMatmulAlgo_t>(how), how.workspace_bytes, CUBLAS_STATUS_SUCCESS, 1};
    return CUBLAS_STATUS_SUCCESS;
  });
}

SIMULATED cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha,
                                        const void* x, Layout* a, const void* y, Layout* b, const void* beta,
                                        const void* addend, Layout* c, void* out, Layout* d,
                                        const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspace_bytes,
                                        CUstream stream) {
  return guarded(__func__, [&] {
    const auto valid = [](bool condition, const char* reason) {
      require(condition, CUBLAS_STATUS_INVALID_VALUE, reason);
    };
    const Problem problem{*operation, *a, *b, *c, *d};
    problem.check(handle);
    const auto how = std::bit_cast<Algorithm>(*algorithm);
    valid(how.problem == problem.fingerprint(), "the algorithm was chosen for another problem");
    const std::pair<const void*, Layout*> matrices[] = {{x, a}, {y, b}, {addend, c}, {out, d}};
    for (const uint64_t* alignment = how.alignments; const auto& [data, layout] : matrices) {
      valid(is_card_memory(data, extent(*layout)), "a matrix is not on the card");
      valid(is_aligned(data, *alignment) && is_aligned(data, item_bytes(d->type)) &&
                layout->batch_stride() * item_bytes(d->type) % *alignment == 0,
            "a matrix is less aligned than was promised");
      ++alignment;
    }
    valid(!overlap(x, extent(*a), out, extent(*d)) && !overlap(y, extent(*b), out, extent(*d)),
          "the result overlaps a factor");
    valid(addend == out ? c == d : !overlap(addend, extent(*c), out, extent(*d)), "C and D overlap in part");
    if (problem.has(CUBLASLT_EPILOGUE_BIAS)) {
      valid(is_card_memory(problem.bias(), d->rows * item_bytes(d->type)) &&
                is_aligned(problem.bias(), how.bias_alignment),
            "the bias is not on the card, or is less aligned than before");
    }
    valid(workspace_bytes >= how.workspace_bytes && is_aligned(workspace, 256) &&
              (workspace_bytes == 0 || is_card_memory(workspace, workspace_bytes)),
          "the workspace is too small, not aligned, or not on the card");
    count("cublas products");
    if (!problem.has(CUBLASLT_EPILOGUE_DEFAULT)) count("cublas epilogues");
    const Number factor = load(operation->scale_type, alpha, 0);
    const Number share = load(operation->scale_type, beta, 0);
    const CUresult queued = enqueue(stream, [=] {
      if (workspace_bytes > 0) std::memset(workspace, 0xff, workspace_bytes);
      problem.run(factor, x, y, share, addend, out, how);
    });
    return queued == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
  });
}

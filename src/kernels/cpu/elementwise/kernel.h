#pragma once

// An elementwise operator as data, which codegen/elementwise.py fills in, and the driver that runs one on tensors.

#include <initializer_list>
#include <string_view>

#include "kernels/cpu/elementwise/tile.h"
#include "kernels/cpu/isa.h"
#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// A result's dtype, from that of the promoted operands.
enum class ResultKind : uint8_t { same, boolean, real, complex };

constexpr DType result_dtype(ResultKind kind, DType operands) {
  switch (kind) {
    case ResultKind::same: break;
    case ResultKind::boolean: return DType::boolean;
    case ResultKind::real: return real_dtype(operands);
    case ResultKind::complex: return operands == DType::float64 ? DType::complex128 : DType::complex64;
  }
  return operands;
}

struct ElementwiseKernel {
  static constexpr int kMaxInputs = 4;

  // An expression, as its declaration has it, and its loop. Both are empty for a compute type that is not served.
  struct Form {
    std::string_view expression;
    Tile tile = nullptr;
  };
  // Operands are converted to `compute` a tile at a time, and the result from `result_dtype(result, compute)`.
  struct Choice {
    Tile tile;
    DType compute;
  };

  std::string_view name;
  int conditions = 0;  // this many inputs come first that are bool, whatever the others are
  ResultKind result = ResultKind::same;
  bool costly = false;  // far more work an element than an addition
  Form boolean;
  Form int64;
  Form float64;
  Form complex128;
  Tile float32[3] = {};  // the expression of `float64` over vectors, by Isa; null if it has no vector form

  // The narrowest loop that holds `dtype`.
  Choice choose(DType dtype) const;
};

// `inputs` may be strided, and broadcast to `out`, which is contiguous.
void run_elementwise(const Context& context, const ElementwiseKernel& kernel,
                     std::initializer_list<const Tensor*> inputs, const double* attributes, const Tensor& out);

// Python's numbers raise on division by zero where floating tensors give an infinity.
void check_weak_divisor(const Tensor& divisor, const Tensor& out);
// Python's int to a negative power is a float, which a graph that has chosen an int cannot give.
void check_weak_exponent(const Tensor& exponent, const Tensor& out);

}  // namespace sampan::cpu

#ifdef __x86_64__
#define SAMPAN_EACH_ISA(name) {baseline::name, avx2::name, avx512::name}
#else
#define SAMPAN_EACH_ISA(name) {baseline::name}
#endif

#include "ops/elementwise/inference.h"

#include <algorithm>
#include <span>

namespace sampan::ops {
namespace {

bool all_weak(std::span<const Tensor* const> tensors) {
  return std::all_of(tensors.begin(), tensors.end(), [](const Tensor* tensor) { return tensor->is_weak(); });
}

// The dtype of Python's numbers, once the operator has combined them.
DType dtype_of_numbers(const cpu::ElementwiseKernel& kernel, DType dtype, bool stay_numbers) {
  if (stay_numbers) return dtype == DType::boolean && kernel.boolean.tile == nullptr ? DType::int64 : dtype;
  if (is_floating(dtype)) return default_dtype();
  return is_complex(dtype) ? cpu::result_dtype(cpu::ResultKind::complex, default_dtype()) : dtype;
}

}  // namespace

TensorMeta infer_elementwise(const cpu::ElementwiseKernel& kernel, std::initializer_list<const Tensor*> inputs) {
  const std::span<const Tensor* const> all(inputs.begin(), inputs.size());
  const auto operands = all.subspan(kernel.conditions);
  for (const Tensor* condition : all.first(kernel.conditions)) {
    check(condition->dtype() == DType::boolean, "the condition must have dtype bool, but has {}.", condition->dtype());
  }
  DType dtype = operands.front()->dtype();
  if (all_weak(operands)) dtype = dtype_of_numbers(kernel, dtype, all_weak(all));

  TensorMeta meta{all.front()->shape(), cpu::result_dtype(kernel.result, dtype)};
  for (const Tensor* input : all.subspan(1)) {
    if (input->rank() != 0 && input->shape() != meta.shape) meta.shape = broadcast_shapes(meta.shape, input->shape());
  }
  return meta;
}

}  // namespace sampan::ops

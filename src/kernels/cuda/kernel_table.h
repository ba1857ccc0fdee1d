#pragma once

// Which kernel runs an operator on a card.
//
// A kernel gets the operator's arguments in the order of its YAML entry, and its outputs: uninitialised, contiguous,
// and not all empty. A data-dependent operator appends its own. The card's context is current, and work goes on
// `use_card(call.device).stream()`. Scratch memory is `Tensor::empty(..., call.device)`, which may be dropped as soon
// as the work is queued.
//
// - Operands are on the card, and contiguous unless the operator is `strided`.
// - A weak scalar, a random key and a 0-D operand of an elementwise or fused operator may be on the host, and are best
// passed by value; but a replayed graph keeps those that
//   change on the card, so test `device()`. Reading one with `as_double` works in both cases, and ends a capture.
// - `Data` stays as it is.
// - float16 and bfloat16 arrive as they are. If a `widen` operator declines them, it is asked again with float32.
//
// A kernel that returns false has written nothing. The operator's next kernel is then asked, and at last the CPU.
//
// Besides the operators there is "copy": (Tensor source) into an output that may be strided, broadcasting and
// converting as `cpu::copy` does. The source may be one number on the host.

#include <type_traits>
#include <utility>

#include "kernels/cuda/card.h"
#include "sampan/core/gpu.h"

namespace sampan::cuda {

using gpu::Argument;
using gpu::KernelCall;
using Kernel = bool (*)(const KernelCall&);

// For the functions that `fill_table` in kernel_table.cpp calls. The name must last.
void add_kernel(std::string_view name, Kernel kernel);

// Makes a Kernel of `bool function(const KernelCall& call, const Tensor& x, int64_t axis, ...)`, which takes the
// operator's arguments, or the first few, by type.
template <auto function>
bool typed(const KernelCall& call) {
  return [&]<class... Parameters>(bool (*)(const KernelCall&, Parameters...)) {
    return [&]<size_t... i>(std::index_sequence<i...>) {
      return function(call, std::get<std::remove_cvref_t<Parameters>>(call.arguments[i])...);
    }(std::index_sequence_for<Parameters...>{});
  }(function);
}

}  // namespace sampan::cuda

#pragma once

// What the definitions of lowered operators share.

#include "ops/lowered/lowered.h"

namespace sampan::ops::lowered {

// Throws the error that is being handled again, as one of `origin`.
[[noreturn]] void blame(Error& error, const Origin& origin);

// Adds the types of a fusion's outputs. Its first input is a `product` of that shape, if there is one, and `tensors`
// are the others.
void infer_steps(const Fusion& fusion, const Shape* product, const Argument& tensors, MetaList& metas);

constexpr Operator make_operator(std::string_view name, std::span<const ir::Parameter> parameters,
                                 void (*infer)(const Argument*, MetaList&), Operator::Kernel kernel, bool is_fused) {
  Operator op;
  op.name = name;
  op.parameters = parameters;
  op.result_count = is_fused ? ir::Schema::kAnyNumber : 1;
  op.infer = infer;
  op.cpu_kernel = kernel;
  op.dtypes = ~Mask{0};
  op.strided = is_fused;
  return op;
}

}  // namespace sampan::ops::lowered

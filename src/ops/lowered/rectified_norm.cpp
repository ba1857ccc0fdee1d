// A batch norm in training with the sum and the ReLU after it, which a GPU runs in the same sweep.

#include <array>

#include "kernels/cpu/copy.h"
#include "ops/lowered/definition.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/registry.h"

namespace sampan::ops::lowered {
namespace {

using Type = ir::ParameterType;

constexpr ir::Parameter kParameters[] = {{"addend", Type::optional_tensor},
                                         {"x", Type::tensor},
                                         {"mean", Type::tensor},
                                         {"variance", Type::tensor},
                                         {"weight", Type::optional_tensor},
                                         {"bias", Type::optional_tensor},
                                         {"epsilon", Type::real},
                                         {"axis", Type::integer},
                                         {"momentum", Type::real}};

const Operator& plain_norm() {
  static const Operator& op = *find_operator("batch_norm_training");
  return op;
}

std::span<const Argument> plain_arguments(const Argument* arguments) {
  return {arguments + 1, plain_norm().parameters.size()};
}

void infer(const Argument* arguments, MetaList& metas) {
  metas = infer_outputs(plain_norm(), plain_arguments(arguments));
  const Tensor& addend = as<Tensor>(arguments[0]);
  check(!addend.defined() || may_equal(addend.shape(), metas[0].shape), "the result is {}, but is added to {}.",
        metas[0], addend.defined() ? addend.meta() : metas[0]);
}

// For a part of a GPU's graph whose tensors are on the host.
void run_apart(const Context& context, const Argument* arguments, TensorList& outputs) {
  const auto run = [&](const Operator& op, std::span<const Argument> given) {
    return evaluate(op, context, given, infer_outputs(op, given));
  };
  TensorList results = run(plain_norm(), plain_arguments(arguments));
  if (as<Tensor>(arguments[0]).defined()) {
    results[0] = run(*find_operator("add"), std::array{Argument(results[0]), arguments[0]}).front();
  }
  results[0] = run(*find_operator("relu"), std::array{Argument(results[0])}).front();
  for (size_t i = 0; i < outputs.size(); ++i) cpu::copy(context, results[i], outputs[i]);
}

constexpr Operator rectified_norm() {
  Operator op = make_operator("rectified_norm", kParameters, infer, run_apart, false);
  op.result_count = 5;
  return op;
}

}  // namespace

constinit const Operator kRectifiedNorm = rectified_norm();

}  // namespace sampan::ops::lowered

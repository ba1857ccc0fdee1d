// A convolution or a product with the sum after it, which NVIDIA's libraries can run in the same kernel.

#include <array>

#include "kernels/cpu/copy.h"
#include "ops/lowered/definition.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/registry.h"

namespace sampan::ops::lowered {
namespace {

using Type = ir::ParameterType;

constexpr ir::Parameter kLinearParameters[] = {
    {"addend", Type::optional_tensor}, {"x", Type::tensor}, {"weight", Type::tensor}, {"bias", Type::optional_tensor}};
constexpr ir::Parameter kConvParameters[] = {{"addend", Type::optional_tensor}, {"x", Type::tensor},
                                             {"weight", Type::tensor},          {"bias", Type::optional_tensor},
                                             {"stride", Type::integer_list},    {"padding", Type::dim_list},
                                             {"dilation", Type::integer_list},  {"groups", Type::integer},
                                             {"channels_last", Type::boolean}};
constexpr size_t kPlainArguments = 1;

template <bool is_conv>
const Operator& plain_operator() {
  static const Operator& op = *find_operator(is_conv ? "conv" : "linear");
  return op;
}

template <bool is_conv>
void infer_finished(const Argument* arguments, MetaList& metas) {
  const Operator& op = plain_operator<is_conv>();
  metas = infer_outputs(op, {arguments + kPlainArguments, op.parameters.size()});
  const Tensor& addend = as<Tensor>(arguments[0]);
  check(!addend.defined() || may_equal(addend.shape(), metas[0].shape), "the result is {}, but is added to {}.",
        metas[0], addend.defined() ? addend.meta() : metas[0]);
}

// For a call that the libraries decline.
template <bool is_conv>
void run_apart(const Context& context, const Argument* arguments, TensorList& outputs) {
  const auto run = [&](const Operator& op, std::span<const Argument> given) {
    return evaluate(op, context, given, infer_outputs(op, given)).front();
  };
  const Operator& op = plain_operator<is_conv>();
  Tensor result = run(op, {arguments + kPlainArguments, op.parameters.size()});
  if (as<Tensor>(arguments[0]).defined())
    result = run(*find_operator("add"), std::array{Argument(result), arguments[0]});
  cpu::copy(context, result, outputs[0]);
}

template <bool is_conv>
constexpr Operator finished(std::string_view name, std::span<const ir::Parameter> parameters) {
  Operator op = make_operator(name, parameters, infer_finished<is_conv>, run_apart<is_conv>, false);
  op.strided = true;
  return op;
}

}  // namespace

constinit const Operator kFinishedLinear = finished<false>("finished_linear", kLinearParameters);
constinit const Operator kFinishedConv = finished<true>("finished_conv", kConvParameters);

}  // namespace sampan::ops::lowered

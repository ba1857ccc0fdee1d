#include "runtime/step.h"

#include <algorithm>

#include "ops/lowered/lowered.h"
#include "runtime/run_node.h"
#include "sampan/ops/execution.h"

namespace sampan::runtime {
namespace {

using ops::as;

// Others check the Python numbers that they are given, as a divisor for zero.
constexpr std::string_view kUncheckedOnNumbers[] = {
    "add",         "subtract",    "multiply",   "negative",     "minimum",       "maximum",     "equal",
    "not_equal",   "less_than",   "less_equal", "greater_than", "greater_equal", "logical_and", "logical_or",
    "logical_not", "bitwise_and", "bitwise_or", "bitwise_not",  "where"};

class StepCall final : public cpu::BoundCall {
 public:
  explicit StepCall(Step& step) : step_(step) {}
  void run(const Context& context) override { step_.run(context); }

 private:
  Step& step_;
};

// A check of one bool, which all but always passes.
class CheckCall final : public cpu::BoundCall {
 public:
  explicit CheckCall(Step& step) : step_(step), condition_(as<Tensor>(step.arguments[0])) {}
  void run(const Context& context) override {
    if (*condition_.bytes() != std::byte{0}) step_.run(context);
  }

 private:
  Step& step_;
  Tensor condition_;
};

bool checks_one_bool(const Step& step) {
  if (step.op->name != "raise_if") return false;
  const Tensor& condition = as<Tensor>(step.arguments[0]);
  return condition.numel() == 1 && condition.dtype() == DType::boolean && condition.device() == Device{};
}

bool bind_elementwise(const Step& step, cpu::BoundCalls& calls) {
  const Tensor& out = step.outputs.front();
  if (out.is_weak() && std::ranges::count(kUncheckedOnNumbers, step.op->name) == 0) return false;
  std::vector<Tensor> inputs;
  std::vector<double> attributes;
  for (const ops::Argument& argument : step.arguments) {
    if (const auto* attribute = std::get_if<double>(&argument)) attributes.push_back(*attribute);
    if (const auto* input = std::get_if<Tensor>(&argument)) inputs.push_back(*input);
  }
  return calls.add_elementwise(*cpu::find_elementwise_kernel(step.op->name), inputs, attributes, out);
}

bool bind_packed_linear(const Step& step, cpu::BoundCalls& calls) {
  const Tensor& x = as<Tensor>(step.arguments[0]);
  const Tensor& out = step.outputs.front();
  const Shape& weight = as<Shape>(step.arguments[ops::lowered::kEpilogue + 1]);
  // The epilogue may spread the product over a larger result.
  if (out.numel() != x.numel() / weight[0].value() * weight[1].value() || out.dim(-1) != weight[1]) return false;
  if (!calls.add_packed_product(x, as<Tensor>(step.arguments[1]), as<Tensor>(step.arguments[2]), out)) return false;
  const cpu::FusedProgram& epilogue = ops::lowered::held(as<Tensor>(step.arguments[ops::lowered::kEpilogue])).program;
  if (epilogue.steps.empty()) return true;
  std::vector<Tensor> inputs{out};
  for (const Tensor& input : ops::tensors_in(step.arguments[ops::lowered::kEpilogueInputs])) inputs.push_back(input);
  return calls.add_fused(epilogue, inputs, {&out, 1});
}

bool is_on_host(const ops::Argument& argument) {
  return std::ranges::all_of(ops::tensors_in(argument), [](const Tensor& it) { return it.device() == Device{}; });
}

bool bind(const Step& step, cpu::BoundCalls& calls) {
  const ops::Operator& op = *step.op;
  if (step.outputs.empty() || !cpu::BoundCalls::is_small(step.outputs.front())) return false;
  if (step.outputs.front().device() != Device{} || !std::ranges::all_of(step.arguments, is_on_host)) return false;
  if (op.elementwise) return bind_elementwise(step, calls);
  if (&op == &ops::lowered::kPackedLinear) return bind_packed_linear(step, calls);
  if (&op == &ops::lowered::kFused) {
    return calls.add_fused(ops::lowered::held(as<Tensor>(step.arguments[1])).program,
                           ops::tensors_in(step.arguments[0]), {step.outputs.data(), step.outputs.size()});
  }
  const bool is_plain_matmul = op.name == "matmul" && !as<bool>(step.arguments[2]) && !as<bool>(step.arguments[3]);
  if (is_plain_matmul || op.name == "linear") {
    return calls.add_product(as<Tensor>(step.arguments[0]), as<Tensor>(step.arguments[1]),
                             is_plain_matmul ? Tensor() : as<Tensor>(step.arguments[2]), step.outputs.front());
  }
  const bool copies = op.name == "assign" || op.name == "cast" || op.name == "item" || op.name == "expand";
  return copies && calls.add_copy(as<Tensor>(step.arguments[0]), step.outputs.front());
}

}  // namespace

void Step::run(const Context& context) {
  try {
    if (index.defined()) [[unlikely]] {
      arguments.back() = Dim(index.as_int());
      MetaList checked;
      op->infer(arguments.data(), checked);
      if (op->view != nullptr) {
        const Tensor& view = outputs.front();
        const int64_t offset = op->view(arguments.data(), view.shape()).value().offset * item_size(view.dtype());
        return view.storage()->rebind(as<Tensor>(arguments[0]).storage()->data() + offset);
      }
    }
    ops::run_kernel(*op, context, arguments, outputs);
  } catch (Error& error) {
    note_node(error, *node);
    throw;
  }
}

cpu::BoundCalls bind_steps(std::span<Step> steps) {
  cpu::BoundCalls calls;
  for (Step& step : steps) {
    if (checks_one_bool(step)) {
      calls.add(std::make_unique<CheckCall>(step));
    } else if (!bind(step, calls)) {
      calls.add(std::make_unique<StepCall>(step));
    }
  }
  return calls;
}

}  // namespace sampan::runtime

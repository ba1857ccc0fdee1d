#include "kernels/cuda/families/elementwise.h"

#include <algorithm>
#include <unordered_map>

#include "kernels/cpu/elementwise/fused.h"
#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/faults.h"
#include "kernels/cuda/families/map.h"

namespace sampan::cuda {
namespace {

const Expression& expression_of(std::string_view name) {
  static const auto* const by_name = [] {
    auto* table = new std::unordered_map<std::string_view, const Expression*>;
    for (const Expression& expression : all_expressions()) table->emplace(expression.name, &expression);
    return table;
  }();
  return *by_name->at(name);
}

// An expression that applies `body` to the named values.
std::string applied(const Expression& expression, std::string_view body, std::span<const std::string> values) {
  std::string text = format_text("[]({}) ", expression.parameters).append("{ ").append(body).append(" }(");
  for (int i = 0; i < std::ssize(values); ++i) {
    text += format_text("{}convert<{}>({})", i > 0 ? ", " : "", i < expression.conditions ? "bool" : "T", values[i]);
  }
  return text + ")";
}

// An expression's body for operands of some dtype, and the dtype of its T.
struct Form {
  std::string_view body;
  DType compute;
};

Form form_for(const Expression& expression, DType dtype) {
  if (is_complex(dtype)) return {expression.complex, DType::complex128};
  if (dtype == DType::boolean && !expression.boolean.empty()) return {expression.boolean, DType::uint8};
  return {is_floating(dtype) ? expression.floating : expression.integer, compute_dtype(dtype)};
}

// Attributes follow the tensors, as numbers.
void run_expression(const Expression& expression, std::span<const Tensor> inputs, const Tensor& out) {
  const DType dtype = inputs[expression.conditions].dtype();
  const Form form = form_for(expression, dtype);
  const bool divides_integers = expression.divisor >= 0 && !is_inexact(dtype);
  const auto statements = [&] {
    std::vector<std::string> values;
    for (size_t i = 0; i < inputs.size(); ++i) values.push_back(format_text("x{}", i));
    return format_text("using T = {}; {}const auto y0 = {};", type_name(form.compute),
                       divides_integers ? format_text("if (x{} == 0) report(call.alarm, 0); ", expression.divisor) : "",
                       applied(expression, form.body, values));
  };
  const device::Alarm alarm = divides_integers ? make_alarm(out.device(), expression.name, ErrorKind::zero_division,
                                                            "integer division by zero.")
                                               : device::Alarm{};
  map(std::string(expression.name), statements, inputs, {&out, 1}, alarm);
  if (divides_integers) await_alarms(out.device());
}

bool elementwise(const KernelCall& call) {
  const Tensor& out = call.outputs[0];
  SmallVector<Tensor, 6> inputs;
  for (const Argument& argument : call.arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument)) inputs.push_back(*tensor);
  }
  const Expression& expression = expression_of(call.name);
  if (form_for(expression, inputs.back().dtype()).body.empty()) return false;
  for (const Argument& argument : call.arguments) {
    if (const auto* value = std::get_if<double>(&argument)) inputs.push_back(Tensor::number(*value));
  }
  run_expression(expression, {inputs.data(), inputs.size()}, out);
  return true;
}

std::string literal(double value) {
  return format_text("__longlong_as_double(Size({}ULL))", std::bit_cast<uint64_t>(value));
}

std::string fused_statements(const cpu::FusedProgram& program) {
  std::string text = "using T = float;";
  int number = program.input_count;
  for (const cpu::FusedProgram::Step& step : program.steps) {
    std::vector<std::string> values;
    for (const int input : step.inputs) values.push_back(format_text("x{}", input));
    for (const double attribute : step.attributes) values.push_back(literal(attribute));
    const Expression* const expression = step.kernel == &cpu::kHalfCast ? nullptr : &expression_of(step.kernel->name);
    // A half is rounded after each step, as it would be on its way to memory.
    text += format_text("\n    const auto x{} = convert<{}>({});", number, type_name(step.result_dtype()),
                        expression != nullptr ? applied(*expression, expression->floating, values) : values[0]);
    if (step.output >= 0) text += format_text(" const auto y{} = x{};", step.output, number);
    ++number;
  }
  return text;
}

// The operators come first, for a profiler to show.
std::string fused_name(const cpu::FusedProgram& program) {
  std::string name = "fused";
  for (const cpu::FusedProgram::Step& step : program.steps) name.append(" ").append(step.kernel->name);
  for (const cpu::FusedProgram::Step& step : program.steps) {
    name.append(";").append(to_string(step.dtype)).append(",").append(std::to_string(step.output));
    for (const int input : step.inputs) name.append(",").append(std::to_string(input));
    for (const double attribute : step.attributes)
      name.append(",").append(std::to_string(std::bit_cast<uint64_t>(attribute)));
  }
  return name;
}

void run_step_by_step(const KernelCall& call, const cpu::FusedProgram& program, TensorList values) {
  for (const cpu::FusedProgram::Step& step : program.steps) {
    std::vector<Tensor> inputs;
    Shape shape;
    for (const int input : step.inputs) {
      inputs.push_back(values[input]);
      shape = broadcast_shapes(shape, values[input].shape());
    }
    for (const double attribute : step.attributes) inputs.push_back(Tensor::number(attribute));
    const DType dtype = step.result_dtype();
    values.push_back(step.output >= 0 ? call.outputs[step.output] : Tensor::empty(shape, dtype, call.device));
    if (step.kernel == &cpu::kHalfCast) {
      copy(inputs[0], values.back());
    } else {
      run_expression(expression_of(step.kernel->name), inputs, values.back());
    }
  }
}

bool fused(const KernelCall& call, const TensorList& inputs, const Tensor& fusion) {
  static_assert(cpu::FusedProgram::kMaxInputs + cpu::FusedProgram::kMaxSteps <= kMaxOperands);
  const cpu::FusedProgram& program = *fusion.data<cpu::FusedProgram>();
  const TensorList& outputs = call.outputs;
  if (std::ranges::any_of(outputs, [&](const Tensor& output) { return output.shape() != outputs[0].shape(); })) {
    run_step_by_step(call, program, inputs);
  } else {
    map(fused_name(program), [&] { return fused_statements(program); }, {inputs.data(), inputs.size()},
        {outputs.data(), outputs.size()});
  }
  return true;
}

}  // namespace

void add_elementwise_kernels() {
  add_kernel("fused", typed<fused>);
  for (const Expression& expression : all_expressions()) add_kernel(expression.name, elementwise);
}

}  // namespace sampan::cuda

#include "sampan/runtime/model.h"

#include "kernels/transfer.h"
#include "sampan/autograd/replay.h"
#include "sampan/core/gpu.h"
#include "sampan/core/placement.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/registry.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"

namespace sampan::runtime {
namespace {

std::optional<ir::Operand> default_operand(const ir::Schema& schema, size_t index) {
  const ops::Operator* op = ops::find_operator(schema.name);
  const std::optional<ops::Argument> preset =
      op != nullptr && op->default_argument != nullptr ? op->default_argument(index) : std::nullopt;
  if (!preset) return std::nullopt;
  const auto convert = []<class T>(const T& held) -> ir::Operand {
    if constexpr (std::is_same_v<T, Tensor>) {
      return std::monostate();
    } else if constexpr (std::is_same_v<T, TensorList>) {
      return std::vector<ir::Value>();
    } else if constexpr (std::is_same_v<T, Dim>) {
      return held.value();
    } else if constexpr (std::is_same_v<T, Shape>) {
      const IntList sizes = to_ints(held);
      return std::vector<ir::Size>(sizes.begin(), sizes.end());
    } else {
      return held;
    }
  };
  return std::visit(convert, *preset);
}

}  // namespace

Model::Model(const std::string& program_path, const std::string& weights_path)
    : program_(load_program(program_path, weights_path, ops::find_schema, default_operand)) {
  try {
    ir::Graph graph = std::exchange(program_.graph, {});
    if (program_.format == ProgramFormat::sampan) graph = autograd::retrace(graph);
    adopt(std::move(graph));
  } catch (const Error& error) {
    fail(ErrorKind::invalid_argument, "'{}' is not a valid program: {}", program_path, error.message());
  }
}

void Model::adopt(ir::Graph graph) {
  std::vector<std::string> names = program_.input_names;
  std::vector<size_t> weights;
  for (const Weight& weight : program_.weights) {
    weights.push_back(names.size());
    names.push_back(weight.name);
  }
  function_ = std::make_unique<Function>(std::move(graph), program_.written, std::move(names), std::move(weights));
}

ProgramSummary Model::summarize(const std::string& program_path) {
  return summarize_program(program_path, ops::find_schema, default_operand);
}

void Model::fix_weights(passes::Rounding rounding) {
  if (fixed_ || !function_->written().empty()) return;
  TensorList weights;
  for (Weight& weight : program_.weights) weights.push_back(std::exchange(weight.data, {}));
  const ops::LongWork work;
  const DeviceScope on_cpu({});
  fixed_ = std::make_unique<Executable>(function_->graph(), std::move(weights), rounding);
}

void Model::move_to(Device device, DType precision) {
  check(!fixed_, ErrorKind::precondition, "the model's weights are fixed on the CPU.");
  check(precision == DType::float32 || is_half(precision),
        "a model's products can run in float32, float16 or bfloat16, but not in {}.", precision);
  const ops::LongWork work;
  for (Weight& weight : program_.weights) weight.data = on_device(weight.data, device);
  if (is_gpu(device)) gpu::current_stream(device.index).synchronize();  // a run may be on another stream
  device_ = device;
  if (precision == DType::float32) return;
  ir::Graph graph = function_->graph();
  const std::vector<ir::Value>& arguments = graph.body.arguments;
  const std::vector<ir::Value> weights(arguments.end() - std::ssize(program_.weights), arguments.end());
  passes::narrow_products(graph, weights, precision);
  adopt(std::move(graph));
}

TensorList Model::run(const TensorList& inputs, const Context& context) const {
  check(inputs.size() == program_.input_names.size(), "the model takes the inputs {}, but got {} tensors.",
        program_.input_names, inputs.size());
  const Tracer::Scope eager(nullptr);
  const ops::GradMode off(false);
  const ops::LongWork work;
  TensorList arguments = inputs;
  const DeviceScope own_device(device_);
  for (Tensor& argument : arguments) {
    if (argument.has_data() && !argument.is_weak()) argument = on_device(argument, device_);
  }
  if (!fixed_) {
    for (const Weight& weight : program_.weights) arguments.push_back(weight.data);
    TensorList results = function_->call(arguments, context);
    // Bad data is this run's error, whichever thread reads the results.
    if (is_gpu(device_)) gpu::current_stream(device_.index).synchronize();
    return results;
  }
  function_->check_arguments(inputs, program_.weights.size());
  for (Tensor& argument : arguments) argument = ops::current(argument);
  TensorList results = fixed_->run(arguments, context);
  for (Tensor& result : results) result = unshared(std::move(result));
  return results;
}

}  // namespace sampan::runtime

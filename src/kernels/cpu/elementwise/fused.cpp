#include "kernels/cpu/elementwise/fused.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/cpu/strided_loop.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kTile = 1024;
// The steps of a cheap operator, counted in elements, that repay waking another thread.
constexpr int64_t kGrain = 32768;
constexpr int64_t kCostlySteps = 8;

bool is_direct(const Tensor& input, const Tensor& output) {
  return input.numel() == 1 || (input.numel() == output.numel() && input.is_contiguous());
}

// Each element would cost a cache miss, where `copy` transposes in blocks.
bool is_transposed(const Tensor& input) {
  return input.numel() >= 16384 && input.size(-1) > 1 && std::abs(input.stride(-1)) >= 64;
}

void run_step_by_step(const Context& context, const FusedProgram& program, std::span<const Tensor> inputs,
                      std::span<const Tensor> outputs) {
  std::vector<Tensor> values(inputs.begin(), inputs.end());
  for (const FusedProgram::Step& step : program.steps) {
    if (step.kernel == &kHalfCast) {
      const Tensor source = values[step.inputs[0]];
      values.push_back(step.output >= 0 ? outputs[step.output] : Tensor::empty(source.shape(), step.dtype));
      copy(context, source, values.back());
      continue;
    }
    FusedProgram single{static_cast<int>(step.inputs.size()), 0, {{step.kernel, {}, step.attributes, 0}}};
    TensorList operands;
    Shape shape;
    for (const int input : step.inputs) {
      single.steps[0].inputs.push_back(static_cast<int>(operands.size()));
      const Tensor& value = values[input];
      operands.push_back(is_half(value.dtype()) ? contiguous_as(context, value, DType::float32) : value);
      shape = broadcast_shapes(shape, values[input].shape());
    }
    values.push_back(step.output >= 0 ? outputs[step.output] : Tensor::empty(shape, step.result_dtype()));
    const bool is_rounded = is_half(step.result_dtype());
    const Tensor result = is_rounded ? Tensor::empty(shape, DType::float32) : values.back();
    run_fused(context, single, {operands.data(), operands.size()}, {&result, 1});
    if (is_rounded) copy(context, result, values.back());
  }
}

}  // namespace

const ElementwiseKernel* find_elementwise_kernel(std::string_view name) {
  static const std::vector<std::span<const ElementwiseKernel>> tables = elementwise_tables();
  for (const std::span<const ElementwiseKernel> table : tables) {
    for (const ElementwiseKernel& kernel : table) {
      if (kernel.name == name) return &kernel;
    }
  }
  return nullptr;
}

const ElementwiseKernel* find_fusable_kernel(std::string_view name) {
  const ElementwiseKernel* const kernel = find_elementwise_kernel(name);
  return kernel != nullptr && kernel->float32[0] != nullptr && kernel->result != ResultKind::complex ? kernel : nullptr;
}

bool FusedProgram::has_halves() const {
  return std::any_of(steps.begin(), steps.end(),
                     [](const Step& step) { return is_half(step.dtype) || step.kernel == &kHalfCast; });
}

void FusedProgram::assign_buffers() {
  std::vector<size_t> last_use(input_count + steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const int input : steps[i].inputs) last_use[input] = i;
  }
  std::vector<size_t> busy_until;  // by buffer
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].output >= 0) continue;
    auto free = std::find_if(busy_until.begin(), busy_until.end(), [&](size_t last) { return last < i; });
    if (free == busy_until.end()) free = busy_until.insert(free, 0);
    *free = last_use[input_count + i];
    steps[i].buffer = static_cast<int>(free - busy_until.begin());
  }
  buffer_count = static_cast<int>(busy_until.size());
}

FusedLoop::Strided FusedLoop::describe(int number, const Tensor& input, const Tensor& output) {
  Strided source{number, input.bytes(), item_size(input.dtype()), row_converter(input.dtype(), input.dtype())};
  const StridedLoop loop(output.shape(), {&input});
  for (const StridedLoop::Axis& axis : loop.axes()) {
    source.sizes.push_back(axis.size);
    source.steps.push_back(axis.steps[0]);
  }
  return source;
}

int64_t FusedLoop::Strided::row_offset(int64_t row) const {
  int64_t offset = 0;
  for (size_t axis = 1; row != 0; row /= sizes[axis++]) offset += row % sizes[axis] * steps[axis];
  return offset;
}

TileInput FusedLoop::Strided::tile(int64_t begin, int64_t count, std::byte* buffer) {
  const int64_t length = sizes[0];
  int64_t row = begin / length;
  int64_t column = begin % length;
  int64_t offset = row_offset(row);
  if (column + count <= length && (steps[0] == item || steps[0] == 0)) {
    return {data + offset + column * steps[0], steps[0] == 0};
  }
  const int64_t rows = sizes.size() > 1 ? sizes[1] : 1;
  int64_t rows_left = rows - row % rows;
  const bool repeats = sizes.size() > 1 && steps[1] == 0 && column + count <= rows_left * length;
  if (repeats && offset == filled_offset && column == filled_column && count <= filled_count) return {buffer, false};
  filled_offset = offset;
  filled_column = column;
  filled_count = repeats ? count : 0;
  for (int64_t done = 0;; column = 0) {
    const int64_t part = std::min(length - column, count - done);
    copy_row(data + offset + column * steps[0], steps[0], buffer + done * item, item, part);
    done += part;
    if (done == count) return {buffer, false};
    ++row;
    offset = --rows_left > 0 ? offset + steps[1] : row_offset(row);
    if (rows_left == 0) rows_left = rows;
  }
}

FusedLoop::FusedLoop(const FusedProgram& program, std::span<const Tensor> inputs, std::span<const Tensor> outputs)
    : program_(program), tile_(kTile), buffers_((program.buffer_count + program.input_count) * kTile) {
  for (const Tensor& output : outputs) outputs_.push_back({output.bytes(), item_size(output.dtype())});
  for (int i = 0; i < program.input_count; ++i) {
    inputs_[i] = {inputs[i].bytes(), inputs[i].numel() == 1 ? 0 : item_size(inputs[i].dtype())};
    if (is_direct(inputs[i], outputs[0])) continue;
    strided_.push_back(describe(i, inputs[i], outputs[0]));
    const int64_t length = strided_.back().sizes[0];
    if (length < kTile) tile_ = kTile / length * length;
  }
}

void FusedLoop::run(int64_t begin, int64_t end) {
  const auto isa = static_cast<int>(active_isa());
  const auto buffer = [&](int64_t number) { return reinterpret_cast<std::byte*>(buffers_.data() + number * kTile); };
  TileInput values[FusedProgram::kMaxInputs + FusedProgram::kMaxSteps];
  for (; begin < end; begin += tile_) {
    const int64_t count = std::min(tile_, end - begin);
    for (int i = 0; i < program_.input_count; ++i) {
      values[i] = {inputs_[i].data + begin * inputs_[i].step, inputs_[i].step == 0};
    }
    for (Strided& source : strided_) {
      values[source.input] = source.tile(begin, count, buffer(program_.buffer_count + source.input));
    }
    TileInput* next = values + program_.input_count;
    for (const FusedProgram::Step& step : program_.steps) {
      TileInput operands[ElementwiseKernel::kMaxInputs];
      for (size_t i = 0; i < step.inputs.size(); ++i) operands[i] = values[step.inputs[i]];
      std::byte* const target =
          step.output >= 0 ? outputs_[step.output].data + begin * outputs_[step.output].step : buffer(step.buffer);
      step.kernel->float32[isa](operands, step.attributes.data(), target, count);
      *next++ = {target, false};
    }
  }
}

void run_fused(const Context& context, const FusedProgram& program, std::span<const Tensor> inputs,
               std::span<const Tensor> outputs) {
  const auto differs = [&](const Tensor& output) { return output.shape() != outputs[0].shape(); };
  if (program.has_halves() || std::any_of(outputs.begin() + 1, outputs.end(), differs)) {
    return run_step_by_step(context, program, inputs, outputs);
  }
  const int64_t count = outputs[0].numel();
  if (count == 0) return;
  if (count <= kTile) return FusedLoop(program, inputs, outputs).run(0, count);

  SmallVector<Tensor, 8> sources;
  for (const Tensor& input : inputs) {
    sources.push_back(is_transposed(input) ? contiguous_as(context, input, input.dtype()) : input);
  }
  int64_t cost = 0;
  for (const FusedProgram::Step& step : program.steps) cost += step.kernel->costly ? kCostlySteps : 1;
  context.parallel_for(count, kGrain / cost, [&](int64_t begin, int64_t end) {
    FusedLoop(program, {sources.data(), sources.size()}, outputs).run(begin, end);
  });
}

}  // namespace sampan::cpu

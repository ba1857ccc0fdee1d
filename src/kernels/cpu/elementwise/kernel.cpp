#include "kernels/cpu/elementwise/kernel.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/strided_loop.h"

namespace sampan::cpu {
namespace {

constexpr int kMaxInputs = ElementwiseKernel::kMaxInputs;
constexpr int64_t kBufferBytes = 4096;  // one for each operand, all within L1
// The elements that repay waking another thread.
constexpr int64_t kCheapGrain = 32768;
constexpr int64_t kCostlyGrain = 4096;
// Where the special ways through strided operands start to pay.
constexpr int64_t kManyElements = 256;
constexpr int64_t kShortRow = 12;
constexpr int64_t kFarStep = 256;  // bytes
constexpr int64_t kLargeOperand = 16384;

// One call. Operand number `inputs` is the output.
struct Job {
  Tile tile;
  const double* attributes;
  int inputs;
  int64_t grain;
  const Tensor* operands[kMaxInputs + 1];
  DType dtypes[kMaxInputs + 1];  // as the tile reads or writes them
};

void run_flat(const Job& job, int64_t begin, int64_t end) {
  TileInput inputs[kMaxInputs];
  for (int i = 0; i < job.inputs; ++i) {
    const bool repeats = job.operands[i]->numel() == 1;
    inputs[i] = {job.operands[i]->bytes() + (repeats ? 0 : begin * item_size(job.dtypes[i])), repeats};
  }
  job.tile(inputs, job.attributes, job.operands[job.inputs]->bytes() + begin * item_size(job.dtypes[job.inputs]),
           end - begin);
}

// How an operand reaches the tile, when each step of the loop stands for a group of `width` elements.
struct Route {
  int64_t step;        // in bytes, from group to group
  int64_t inner_step;  // within a group
  ConvertRow convert;  // to or from a buffer; null if the tile can use the operand where it lies

  bool repeats() const { return step == 0 && inner_step == 0; }
};

void run_buffered_row(const Job& job, const Route* routes, int64_t width, std::byte* const* rows, int64_t count) {
  alignas(64) std::byte buffers[kMaxInputs + 1][kBufferBytes];
  const int last = job.inputs;
  const int64_t out_item = item_size(job.dtypes[last]);
  const int64_t capacity = kBufferBytes / (std::max(item_size(job.dtypes[last - 1]), out_item) * width);
  for (int64_t done = 0; done < count; done += capacity) {
    const int64_t groups = std::min(capacity, count - done);
    TileInput inputs[kMaxInputs];
    for (int i = 0; i < last; ++i) {
      const Route& route = routes[i];
      const std::byte* source = rows[i] + done * route.step;
      inputs[i] = {route.convert != nullptr ? buffers[i] : source, route.repeats()};
      if (route.convert == nullptr || (route.step == 0 && done > 0)) continue;  // the buffer is still good
      const int64_t item = item_size(job.dtypes[i]);
      for (int64_t j = 0; j < width; ++j) {
        route.convert(source + j * route.inner_step, route.step, buffers[i] + j * item, width * item,
                      route.repeats() ? 1 : groups);
      }
    }
    const Route& route = routes[last];
    std::byte* target = rows[last] + done * route.step;
    job.tile(inputs, job.attributes, route.convert != nullptr ? buffers[last] : target, groups * width);
    if (route.convert != nullptr) route.convert(buffers[last], out_item, target, route.step / width, groups * width);
  }
}

void run_loop(const Context& context, const Job& job, const StridedLoop& loop, int64_t width,
              const int64_t* inner_steps) {
  const int last = job.inputs;
  Route routes[kMaxInputs + 1];
  bool buffered = width > 1;
  for (int i = 0; i <= last; ++i) {
    const DType stored = job.operands[i]->dtype();
    Route& route = routes[i] = {loop.step(i), inner_steps[i], nullptr};
    const bool dense = route.step == width * item_size(stored) && (width == 1 || route.inner_step == item_size(stored));
    if (stored == job.dtypes[i] && (dense || route.repeats())) continue;
    route.convert = i == last ? row_converter(job.dtypes[i], stored) : row_converter(stored, job.dtypes[i]);
    buffered = true;
  }
  loop.run(context, job.grain / (buffered ? 2 * width : 1), [&](std::byte* const* rows, int64_t count) {
    if (buffered) return run_buffered_row(job, routes, width, rows, count);
    TileInput inputs[kMaxInputs];
    for (int i = 0; i < last; ++i) inputs[i] = {rows[i], routes[i].repeats()};
    job.tile(inputs, job.attributes, rows[last], count);
  });
}

// A short last axis, as of colours or coordinates, is left out of the loop so that a tile spans many rows.
void run_short_rows(const Context& context, const Job& job) {
  Tensor firsts[kMaxInputs + 1];
  const Tensor* operands[kMaxInputs + 1];
  int64_t inner_steps[kMaxInputs + 1] = {};
  for (int i = 0; i <= job.inputs; ++i) {
    const Tensor& operand = *job.operands[i];
    Shape shape = operand.shape();
    Layout layout = operand.layout();
    if (!shape.empty()) {
      if (operand.size(-1) != 1) inner_steps[i] = operand.stride(-1) * item_size(operand.dtype());
      shape.pop_back();
      layout.strides.pop_back();
    }
    firsts[i] = operand.alias(std::move(shape), std::move(layout));
    operands[i] = &firsts[i];
  }
  const StridedLoop loop(firsts[job.inputs].shape(), std::span(operands, job.inputs + 1));
  run_loop(context, job, loop, job.operands[job.inputs]->size(-1), inner_steps);
}

[[gnu::noinline]] void run_strided(const Context& context, const Job& job) {
  const Tensor& out = *job.operands[job.inputs];
  const StridedLoop loop(out.shape(), std::span(job.operands, job.inputs + 1));
  if (out.numel() >= kManyElements) {
    if (loop.row_length() <= kShortRow && loop.row_length() == out.size(-1) && out.size(-2) > 2 * out.size(-1)) {
      return run_short_rows(context, job);
    }
    for (int i = 0; i < job.inputs; ++i) {
      const Tensor& input = *job.operands[i];
      if (std::abs(loop.step(i)) < kFarStep || input.numel() < kLargeOperand) continue;
      // Each element would cost a cache miss, where `copy` transposes in blocks.
      const Tensor dense = contiguous_as(context, input, input.dtype());
      if (dense.is(input)) continue;
      Job simpler = job;
      simpler.operands[i] = &dense;
      return run_strided(context, simpler);
    }
  }
  constexpr int64_t kNoInnerSteps[kMaxInputs + 1] = {};
  run_loop(context, job, loop, 1, kNoInnerSteps);
}

}  // namespace

ElementwiseKernel::Choice ElementwiseKernel::choose(DType dtype) const {
  if (is_floating(dtype)) {
    if (dtype == DType::float64 || float32[0] == nullptr) return {float64.tile, DType::float64};
    return {float32[static_cast<int>(active_isa())], DType::float32};
  }
  if (is_complex(dtype)) return {complex128.tile, DType::complex128};
  if (dtype == DType::boolean && boolean.tile != nullptr) return {boolean.tile, DType::boolean};
  return {int64.tile, DType::int64};
}

void run_elementwise(const Context& context, const ElementwiseKernel& kernel,
                     std::initializer_list<const Tensor*> inputs, const double* attributes, const Tensor& out) {
  const auto [tile, compute] = kernel.choose(inputs.begin()[kernel.conditions]->dtype());
  const int64_t count = out.numel();
  Job job;  // NOLINT(cppcoreguidelines-pro-type-member-init): clearing it shows in the time of a small call
  job.tile = tile;
  job.attributes = attributes;
  job.inputs = 0;
  job.grain = kernel.costly ? kCostlyGrain : kCheapGrain;
  bool flat = true;
  const auto add = [&](const Tensor& operand, DType dtype) {
    job.operands[job.inputs] = &operand;
    job.dtypes[job.inputs] = dtype;
    flat = flat && operand.dtype() == dtype &&
           ((operand.numel() == count && operand.is_contiguous()) || operand.numel() == 1);
  };
  for (const Tensor* input : inputs) {
    add(*input, job.inputs < kernel.conditions ? DType::boolean : compute);
    ++job.inputs;
  }
  add(out, result_dtype(kernel.result, compute));

  if (!flat) return run_strided(context, job);
  if (count <= job.grain) return run_flat(job, 0, count);
  context.parallel_for(count, job.grain, [&](int64_t begin, int64_t end) { run_flat(job, begin, end); });
}

void check_weak_divisor(const Tensor& divisor, const Tensor& out) {
  check(!out.is_weak() || divisor.as_bool(), ErrorKind::zero_division, "division by zero.");
}

void check_weak_exponent(const Tensor& exponent, const Tensor& out) {
  if (!out.is_weak() || !is_integer(out.dtype())) return;
  check(exponent.as_int() >= 0,
        "an int to the power {} is a float, but the graph was built for an int. Make the base a float.",
        exponent.as_int());
}

}  // namespace sampan::cpu

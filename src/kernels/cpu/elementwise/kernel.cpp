#include "kernels/cpu/elementwise/kernel.h"

#include <algorithm>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/strided_loop.h"

namespace sampan::cpu {
namespace {

constexpr int kMaxInputs = ElementwiseKernel::kMaxInputs;
constexpr int64_t kBufferBytes = 4096;  // one for each operand, all within L1
// The elements that repay waking another thread.
constexpr int64_t kCheapGrain = 32768;
constexpr int64_t kCostlyGrain = 4096;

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

// Each operand has a converter if it must pass through a buffer, and null if the tile can use it where it lies.
void run_buffered_row(const Job& job, const StridedLoop& loop, const ConvertRow* converters, std::byte* const* rows,
                      int64_t count) {
  alignas(64) std::byte buffers[kMaxInputs + 1][kBufferBytes];
  const int last = job.inputs;
  const int64_t capacity = kBufferBytes / std::max(item_size(job.dtypes[last - 1]), item_size(job.dtypes[last]));
  for (int64_t done = 0; done < count; done += capacity) {
    const int64_t length = std::min(capacity, count - done);
    TileInput inputs[kMaxInputs];
    for (int i = 0; i < last; ++i) {
      const std::byte* source = rows[i] + done * loop.step(i);
      const bool repeats = loop.step(i) == 0;
      inputs[i] = {converters[i] != nullptr ? buffers[i] : source, repeats};
      if (converters[i] != nullptr) {
        converters[i](source, loop.step(i), buffers[i], item_size(job.dtypes[i]), repeats ? 1 : length);
      }
    }
    std::byte* target = rows[last] + done * loop.step(last);
    job.tile(inputs, job.attributes, converters[last] != nullptr ? buffers[last] : target, length);
    if (converters[last] != nullptr) {
      converters[last](buffers[last], item_size(job.dtypes[last]), target, loop.step(last), length);
    }
  }
}

[[gnu::noinline]] void run_rows(const Context& context, const Job& job) {
  const int last = job.inputs;
  const StridedLoop loop(job.operands[last]->shape(), std::span(job.operands, last + 1));
  ConvertRow converters[kMaxInputs + 1] = {};
  bool buffered = false;
  for (int i = 0; i <= last; ++i) {
    const DType stored = job.operands[i]->dtype();
    if (stored == job.dtypes[i] && (loop.step(i) == 0 || loop.step(i) == item_size(stored))) continue;
    converters[i] = i == last ? row_converter(job.dtypes[i], stored) : row_converter(stored, job.dtypes[i]);
    buffered = true;
  }
  if (buffered) {
    return loop.run(context, job.grain / 4, [&](std::byte* const* rows, int64_t count) {
      run_buffered_row(job, loop, converters, rows, count);
    });
  }
  loop.run(context, job.grain, [&](std::byte* const* rows, int64_t count) {
    TileInput inputs[kMaxInputs];
    for (int i = 0; i < last; ++i) inputs[i] = {rows[i], loop.step(i) == 0};
    job.tile(inputs, job.attributes, rows[last], count);
  });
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

  if (!flat) return run_rows(context, job);
  if (count <= job.grain) return run_flat(job, 0, count);
  context.parallel_for(count, job.grain, [&](int64_t begin, int64_t end) { run_flat(job, begin, end); });
}

void check_weak_divisor(const Tensor& divisor, const Tensor& out) {
  check(!out.is_weak() || divisor.as_bool(), ErrorKind::zero_division, "division by zero.");
}

}  // namespace sampan::cpu

#include "ops/kernel_watch.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <utility>

#include "core/brief_lock.h"
#include "core/system.h"
#include "kernels/transfer.h"
#include "sampan/core/gpu.h"
#include "sampan/core/placement.h"

namespace sampan::ops {
namespace {

enum Watch : uint8_t { kRecords = 1, kRecordsShapes = 2, kChecks = 4, kRaises = 8 };

std::vector<KernelRun> runs;

void set_watches(unsigned mask, unsigned chosen) {
  detail::watches &= ~mask;
  detail::watches |= chosen;
}

std::string shapes_text(std::span<const Argument> arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    for (const Tensor& tensor : tensors_in(argument)) {
      if (!tensor.is_list()) text += format_text(text.empty() ? "{}" : ", {}", tensor.shape());
    }
  }
  return text;
}

void check_finite(const Operator& op, const Tensor& output, bool raises) {
  if (!output.defined() || output.is_list() || output.is_weak() || !is_inexact(output.dtype())) return;
  const Tensor wide = contiguous_on(output, is_complex(output.dtype()) ? DType::complex128 : DType::float64, {});
  const std::span parts(reinterpret_cast<const double*>(wide.bytes()), wide.nbytes() / sizeof(double));
  const auto nans = std::ranges::count_if(parts, [](double x) { return std::isnan(x); });
  const auto infinities = std::ranges::count_if(parts, [](double x) { return std::isinf(x); });
  if (nans + infinities == 0) return;
  const std::string text = format_text("a result of shape {} has {} NaN and {} Inf.", output.shape(), nans, infinities);
  check(!raises, ErrorKind::precondition, "{}", text);
  std::fputs(format_text("{}: {}\n", op.name, text).c_str(), stderr);
}

}  // namespace

std::atomic<unsigned> detail::watches{0};

int64_t profiler_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void record_kernels(bool enable, bool with_shapes) {
  set_watches(kRecords | kRecordsShapes, enable ? kRecords | (with_shapes ? kRecordsShapes : 0) : 0);
}

std::vector<KernelRun> take_kernel_runs() {
  const BriefLock lock;
  return std::exchange(runs, {});
}

void check_finite_outputs(bool enable, bool raises) {
  set_watches(kChecks | kRaises, enable ? kChecks | (raises ? kRaises : 0) : 0);
}

void run_watched(const Operator& op, const Context& context, std::span<const Argument> arguments,
                 const TensorList& outputs, FunctionRef<void()> run) {
  const unsigned watches = detail::watches;
  const int64_t start = profiler_clock_ns();
  run();
  if ((watches & kRecords) != 0 && is_gpu(context.device)) gpu::current_stream(context.device.index).synchronize();
  if ((watches & kRecords) != 0) {
    KernelRun record{op.name, start, profiler_clock_ns(), system::thread_id(), {}, DType::boolean};
    if (!outputs.empty() && outputs.front().defined()) record.dtype = outputs.front().dtype();
    if ((watches & kRecordsShapes) != 0) record.input_shapes = shapes_text(arguments);
    const BriefLock lock;
    runs.push_back(std::move(record));
  }
  if ((watches & kChecks) == 0) return;
  for (const Tensor& output : outputs) check_finite(op, output, (watches & kRaises) != 0);
}

}  // namespace sampan::ops

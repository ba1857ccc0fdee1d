#pragma once

// Watching each run of a kernel, eager or in a graph: for the profiler, and to find where a NaN first appears.

#include <atomic>
#include <string>
#include <vector>

#include "sampan/core/function_ref.h"
#include "sampan/ops/operator.h"

namespace sampan::ops {

struct KernelRun {
  std::string_view name;
  int64_t start_ns;
  int64_t end_ns;
  uint64_t thread;
  std::string input_shapes;
  DType dtype;  // of the first result
};

int64_t profiler_clock_ns();

// For all threads. Runs are kept until they are taken.
void record_kernels(bool enable, bool with_shapes);
std::vector<KernelRun> take_kernel_runs();

// For all threads. A kernel that gives a NaN or an infinity raises, or else is reported on standard error.
void check_finite_outputs(bool enable, bool raises);

namespace detail {
extern std::atomic<unsigned> watches;
}

// All that a kernel's caller pays while nothing watches.
inline bool kernels_are_watched() { return detail::watches.load(std::memory_order_relaxed) != 0; }

// `run` runs the kernel, which fills `outputs`.
void run_watched(const Operator& op, const Context& context, std::span<const Argument> arguments,
                 const TensorList& outputs, FunctionRef<void()> run);

}  // namespace sampan::ops

#pragma once

// Which device a call runs on, and running it on a GPU.

#include <map>
#include <string>
#include <vector>

#include "sampan/core/placement.h"
#include "sampan/ops/operator.h"

namespace sampan::ops {

namespace detail {
Device choose_device(const Operator& op, std::span<const Argument> arguments);
}

// A call with an operand on a GPU runs there. One that makes a tensor from sizes and numbers runs on the current
// device, and any other on the CPU.
inline Device device_for(const Operator& op, std::span<const Argument> arguments) {
  return gpu_in_use() ? detail::choose_device(op, arguments) : Device{};
}
// The same for a graph: where its tensors are, or with none the current device.
Device device_for(const TensorList& arguments);

// Whether a GPU's kernel takes this operand from the host as it is.
bool stays_on_host(const Operator& op, size_t position, const Tensor& operand);

// `run_kernel` for a GPU. It copies the operands that lie elsewhere, and goes through the CPU if no kernel will do.
void run_on_gpu(const Operator& op, const Context& context, std::span<const Argument> arguments, TensorList& outputs);

// Called the first time that an operator goes through the CPU. The default writes to standard error.
void set_fallback_warning(void (*warn)(const std::string& message));
// How often each operator has gone through the CPU since the last call of this.
std::map<std::string, int64_t> take_fallback_counts();
// How many calls of this thread have, ever.
int64_t fallbacks_of_thread();
// The operators that always do.
std::vector<std::string_view> operators_without_gpu_kernel();

}  // namespace sampan::ops

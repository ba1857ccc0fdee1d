#pragma once

// Kernels that compute each element of their outputs from that of their inputs.

#include <span>

#include "kernels/cuda/device/walk.cuh"
#include "kernels/cuda/families/operands.h"

namespace sampan::cuda {

// With these, a call stays within the 4 KiB that a kernel's parameters may have.
inline constexpr size_t kMaxOperands = 48;
using WalkCall = device::WalkCall<kMaxOperands>;
static_assert(sizeof(WalkCall) <= 4096);

// Calls `run` with the walk of `operands`, which broadcast to the last one, in that one's order in memory. It takes
// several calls if too many axes are left after merging. One number may be on the host.
void for_each_walk(std::span<const Tensor> operands, int pack_width, FunctionRef<void(WalkCall&)> run);

// An input of `map` that has no data: each element is its own offset under `strides`, by default its row-major number.
Tensor positions(const Shape& shape, const IntList& strides = {});

// `statements` define y0, y1, ... from x0, x1, ..., which have the types of the inputs, and may call the functions of
// scalar.cuh and report to `call.alarm`. `name` stands for them. The outputs have one shape, and may be strided.
void map(const std::string& name, FunctionRef<std::string()> statements, std::span<const Tensor> inputs,
         std::span<const Tensor> outputs, device::Alarm alarm = {});

inline void map(const std::string& name, const char* statements, std::initializer_list<Tensor> inputs,
                std::initializer_list<Tensor> outputs, device::Alarm alarm = {}) {
  map(name, [&] { return std::string(statements); }, std::span(inputs), std::span(outputs), alarm);
}

}  // namespace sampan::cuda

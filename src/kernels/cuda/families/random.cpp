#include "kernels/cuda/device/random.cuh"

#include "kernels/cpu/random_settings.h"
#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/faults.h"
#include "kernels/cuda/families/operands.h"

namespace sampan::cuda {
namespace {

// Fills in the key and the output of `draws`, and runs the function that has the operator's name.
void draw(const KernelCall& call, const Tensor& key, int64_t words_each, device::RandomCall draws) {
  const Tensor& out = call.outputs[0];
  if (is_gpu(key.device())) {
    draws.key_on_card = key.data<device::Bits>();
  } else {
    std::copy_n(key.data<device::Bits>(), 2, draws.key);
  }
  draws.samples = out.numel();
  draws.out = out.bytes();
  const int64_t groups = divide_up(out.numel() * words_each, device::kGroupWords);
  launch(call.device, {"random.cuh", instance(call.name, {out.dtype()})}, blocks_for(groups * device::kGroupThreads),
         draws);
}

bool uniform(const KernelCall& call, const Tensor& key, const Shape& shape, const Tensor& low, const Tensor& high,
             DType dtype) {
  const auto [start, span, top] = cpu::uniform_range(low.as_double(), high.as_double(), dtype);
  draw(call, key, dtype == DType::float64 ? 2 : 1, {.shift = start, .scale = span, .top = top});
  return true;
}

bool gaussian(const KernelCall& call, const Tensor& key, const Shape& shape, const Tensor& mean, const Tensor& stddev,
              DType dtype) {
  if (is_complex(dtype)) return false;
  draw(call, key, dtype == DType::float64 ? 2 : 1, {.shift = mean.as_double(), .scale = stddev.as_double()});
  return true;
}

bool randint(const KernelCall& call, const Tensor& key, const Shape& shape, const Tensor& low, const Tensor& high,
             DType dtype) {
  const int64_t first = low.as_int();
  draw(call, key, 4,
       {.first = static_cast<device::Bits>(first), .range = cpu::integer_range(first, high.as_int(), dtype)});
  return true;
}

bool bernoulli(const KernelCall& call, const Tensor& x, const Tensor& key) {
  if (!are_on_card({x})) return false;
  const device::Alarm alarm = make_alarm(call.device, call.name, ErrorKind::out_of_range,
                                         "a probability must be in [0, 1], but one is {real}.");
  draw(call, key, 2, {.x = x.bytes(), .alarm = alarm});
  await_alarms(call.device);
  return true;
}

bool dropout(const KernelCall& call, const Tensor& x, const Tensor& key, const Tensor& p, bool upscale) {
  if (!are_on_card({x})) return false;
  const auto [threshold, scale] = cpu::dropout_rule(p.as_double(), upscale);
  if (threshold > UINT32_MAX) {
    fill(call.outputs[0], 0);
  } else {
    draw(call, key, 1, {.x = x.bytes(), .scale = scale, .range = threshold});
  }
  return true;
}

}  // namespace

void add_random_kernels() {
  add_kernel("uniform", typed<uniform>);
  add_kernel("gaussian", typed<gaussian>);
  add_kernel("randint", typed<randint>);
  add_kernel("bernoulli", typed<bernoulli>);
  add_kernel("dropout", typed<dropout>);
}

}  // namespace sampan::cuda

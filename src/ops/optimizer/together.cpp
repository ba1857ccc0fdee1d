#include "ops/optimizer/together.h"

#include <algorithm>

#include "ops/plain_calls.h"
#include "sampan/core/gpu.h"
#include "sampan/core/placement.h"
#include "sampan/ops/execution.h"

namespace sampan::ops {
namespace {

// Elements, from which the kernel takes long enough to be worth letting other threads in.
constexpr int64_t kLongUpdate = int64_t{1} << 14;

bool is_plain(const Tensor& tensor, Device device) {
  return tensor.has_data() && tensor.dtype() == DType::float32 && tensor.is_contiguous() && tensor.device() == device &&
         !tensor.is_list() && !tensor.impl().view && !tensor.storage()->is_foreign();
}

void update_on_gpu(Device device, std::span<const cpu::AdamTensors> all, const cpu::AdamSettings& settings) {
  TensorList tensors;
  for (const cpu::AdamTensors& it : all) {
    const Tensor members[] = {it.param, it.grad, it.moment1, it.moment2, it.moment2_max, it.beta1_pow, it.beta2_pow};
    tensors.append(std::begin(members), std::end(members));
  }
  const gpu::Argument arguments[] = {std::move(tensors), settings.learning_rate, settings.beta1,
                                     settings.beta2,     settings.epsilon,       settings.l2,
                                     settings.decay};
  TensorList no_outputs;
  gpu::run_kernel({"adam_together", device, arguments, no_outputs});
}

}  // namespace

bool try_adam_together(std::span<const cpu::AdamTensors> all, const cpu::AdamSettings& settings) {
  if (!calls_are_plain()) return false;
  const Device device = all.empty() ? Device{} : all.front().param.device();
  SmallVector<Storage*, 128> written;
  int64_t elements = 0;
  for (const cpu::AdamTensors& it : all) {
    if (!is_plain(it.grad, device) || it.grad.shape() != it.param.shape()) return false;
    for (const Tensor* tensor : {&it.param, &it.moment1, &it.moment2, &it.moment2_max, &it.beta1_pow, &it.beta2_pow}) {
      if (!tensor->defined()) continue;
      const bool is_power = tensor == &it.beta1_pow || tensor == &it.beta2_pow;
      if (!is_plain(*tensor, device) || (is_power ? tensor->numel() != 1 : tensor->shape() != it.param.shape()))
        return false;
      written.push_back(tensor->storage().get());
    }
    elements += it.param.numel();
  }
  std::sort(written.begin(), written.end());
  const auto grad_is_written = [&](const cpu::AdamTensors& it) {
    return std::binary_search(written.begin(), written.end(), it.grad.storage().get());
  };
  if (std::ranges::adjacent_find(written) != written.end() || std::ranges::any_of(all, grad_is_written)) return false;

  for (Storage* storage : written) storage->note_write(false);
  const LongWork work(elements >= kLongUpdate);
  is_gpu(device) ? update_on_gpu(device, all, settings) : cpu::adam_together({}, all, settings);
  return true;
}

}  // namespace sampan::ops

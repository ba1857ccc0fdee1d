#pragma once

#include "kernels/cuda/device/pool.cuh"
#include "kernels/cuda/libraries/operands.h"

namespace sampan::cuda {

enum class Pooling : uint8_t { max, average, average_grad };

// From `source` to `target`, which are contiguous. False, with nothing queued, for what cuDNN lacks.
bool pool_with_cudnn(Pooling kind, const device::Windows& windows, bool channels_last, const Tensor& source,
                     const Tensor& target);

}  // namespace sampan::cuda

#include "sampan/ops/gradient_tools.h"

#include "sampan/ops/basic.h"

namespace sampan::ops {
namespace {

thread_local bool recording = true;

}  // namespace

bool grad_enabled() { return recording; }

void set_grad_enabled(bool enabled) { recording = enabled; }

Tensor zeros(const TensorMeta& meta) { return full(meta.shape, Tensor::number(0), meta.dtype); }

}  // namespace sampan::ops

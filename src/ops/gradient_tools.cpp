#include "sampan/ops/gradient_tools.h"

#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/list.h"

namespace sampan::ops {
namespace {

thread_local bool recording = true;

}  // namespace

bool grad_enabled() { return recording; }

void set_grad_enabled(bool enabled) { recording = enabled; }

Tensor zeros(const TensorMeta& meta) {
  return meta.list_depth != 0 ? list_new(meta.dtype, meta.list_depth) : full(meta.shape, Tensor::number(0), meta.dtype);
}

Tensor accumulate(const Tensor& a, const Tensor& b) { return a.is_list() ? list_add(a, b) : add(a, b); }

}  // namespace sampan::ops

// Pooling goes to cuDNN where that has the same windows, and else to the kernels of pool.cuh.

#include "kernels/cuda/libraries/pooling.h"

#include "kernels/cuda/families/operands.h"
#include "kernels/cuda/libraries/kernels.h"

namespace sampan::cuda {
namespace {

class Pooler {
 public:
  // `settings` is the position of the operator's `size`, after which come `stride`, `padding`, `mode`, `channels_last`
  // and perhaps `exclusive`.
  Pooler(const KernelCall& call, size_t settings, const Tensor& full, const Tensor& pooled)
      : call_(call), channels_last_(std::get<bool>(call.arguments[settings + 4])) {
    const auto& size = std::get<Shape>(call.arguments[settings]);
    const auto& stride = std::get<Shape>(call.arguments[settings + 1]);
    const auto& padding = std::get<Shape>(call.arguments[settings + 2]);
    const auto& mode = std::get<std::string>(call.arguments[settings + 3]);
    windows_.exclusive = call.arguments.size() <= settings + 5 || std::get<bool>(call.arguments[settings + 5]);
    windows_.channels = divisor(channels_last_ ? full.size(-1) : 1);
    windows_.pixels = windows_.pooled_pixels = 1;
    for (int64_t slot = 0; slot < 3; ++slot) {
      const int64_t axis = slot - 3 + std::ssize(size);
      const int64_t in = axis < 0 ? 1 : full.size(axis + (channels_last_ ? 1 : 2));
      const int64_t out = axis < 0 ? 1 : pooled.size(axis + (channels_last_ ? 1 : 2));
      windows_.pixels *= in;
      windows_.pooled_pixels *= out;
      device::WindowAxis& it = windows_.axes[slot] = {divisor(in), divisor(out), divisor(1), 0, 0, 0};
      if (axis < 0 || mode == "adaptive") {
        if (out > 0 && in % out == 0) it.stride = divisor(it.size = in / out);
        continue;
      }
      it.size = size[axis].value();
      it.stride = divisor(stride[axis].value());
      const int64_t overhang = std::max<int64_t>((out - 1) * it.stride.value + it.size - in, 0);
      it.before = mode == "same" ? overhang / 2 : padding[2 * axis].value();
      it.after = mode == "same" ? overhang - it.before : padding[2 * axis + 1].value();
    }
  }

  // A pixel's number is an int32.
  bool fits() const { return std::max(windows_.pixels, windows_.pooled_pixels) <= INT32_MAX; }

  bool by_cudnn(Pooling kind, const Tensor& source) const {
    return pool_with_cudnn(kind, windows_, channels_last_, source, call_.outputs[0]);
  }

  // One window that is the whole image would leave each thread too much to add up.
  bool by_mean(const Tensor& x) const {
    const auto is_whole = [](const device::WindowAxis& it) { return it.size == it.in.value && it.before == 0; };
    if (windows_.pooled_pixels != 1 || !std::all_of(windows_.axes, windows_.axes + 3, is_whole)) return false;
    const int64_t channels = windows_.channels.value;
    const int64_t images = call_.outputs[0].numel() / channels;
    run_into(call_.outputs[0].alias({images, channels}), "mean",
             {x.alias({images, windows_.pixels, channels}), IntList{1}, false});
    return true;
  }

  // A thread computes each element of `out`, or of `mask` if there is no `out`.
  bool run(const char* function, const Tensor& x, const Tensor& values, const Tensor& mask, const Tensor& out) const {
    const int64_t count = (out.defined() ? out : mask).numel();
    const device::PoolCall call{windows_,    count, address(x), address(values), static_cast<int*>(address(mask)),
                                address(out)};
    launch(call_.device, {"pool.cuh", format_text("{}<{}>", function, type_name((x.defined() ? x : out).dtype()))},
           blocks_for(count), call);
    return true;
  }

 private:
  const KernelCall& call_;
  bool channels_last_;
  device::Windows windows_{};
};

bool max_pool(const KernelCall& call, const Tensor& x) {
  const Pooler it(call, 1, x, call.outputs[0]);
  return it.fits() && (it.by_cudnn(Pooling::max, x) || it.run("max_pool", x, {}, {}, call.outputs[0]));
}

bool max_pool_mask(const KernelCall& call, const Tensor& x) {
  const Pooler it(call, 1, x, call.outputs[0]);
  return it.fits() && it.run("max_pool", x, {}, call.outputs[0], {});
}

bool max_pool_select(const KernelCall& call, const Tensor& x, const Tensor& values) {
  const Pooler it(call, 2, x, call.outputs[0]);
  return it.fits() && it.run("max_pool", x, values, {}, call.outputs[0]);
}

bool max_pool_grad(const KernelCall& call, const Tensor& x, const Tensor& y_grad) {
  if (y_grad.numel() == 0) return fill_zero(call.outputs[0]);
  const Pooler it(call, 2, x, y_grad);
  if (!it.fits()) return false;
  const Tensor mask = Tensor::empty(y_grad.shape(), DType::int32, call.device);
  return it.run("max_pool", x, {}, mask, {}) && it.run("pool_grad", {}, y_grad, mask, call.outputs[0]);
}

bool avg_pool(const KernelCall& call, const Tensor& x) {
  const Pooler it(call, 1, x, call.outputs[0]);
  return it.fits() &&
         (it.by_mean(x) || it.by_cudnn(Pooling::average, x) || it.run("avg_pool", x, {}, {}, call.outputs[0]));
}

bool avg_pool_grad(const KernelCall& call, const Tensor& y_grad) {
  if (y_grad.numel() == 0) return fill_zero(call.outputs[0]);
  const Pooler it(call, 2, call.outputs[0], y_grad);
  return it.fits() &&
         (it.by_cudnn(Pooling::average_grad, y_grad) || it.run("pool_grad", {}, y_grad, {}, call.outputs[0]));
}

}  // namespace

void add_pooling_kernels() {
  add_kernel("max_pool", typed<max_pool>);
  add_kernel("max_pool_mask", typed<max_pool_mask>);
  add_kernel("max_pool_select", typed<max_pool_select>);
  add_kernel("max_pool_grad", typed<max_pool_grad>);
  add_kernel("avg_pool", typed<avg_pool>);
  add_kernel("avg_pool_grad", typed<avg_pool_grad>);
}

}  // namespace sampan::cuda

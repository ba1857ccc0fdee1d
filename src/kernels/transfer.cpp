#include "kernels/transfer.h"

#include "kernels/cpu/copy.h"
#include "sampan/core/gpu.h"
#include "sampan/core/placement.h"

namespace sampan {
namespace {

// All the memory from a tensor's lowest element to its highest, copied to the host.
class HostMirror {
 public:
  explicit HostMirror(const Tensor& tensor) : device_(tensor.device()) {
    int64_t lowest = 0;
    int64_t highest = 0;
    for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
      (tensor.stride(axis) < 0 ? lowest : highest) += tensor.stride(axis) * (tensor.size(axis) - 1);
    }
    start_ = tensor.bytes() + lowest * item_size(tensor.dtype());
    span_ = Tensor::empty({highest - lowest + 1}, tensor.dtype());
    gpu::copy_bytes(span_.bytes(), {}, start_, device_, span_.nbytes());
    tensor_ = span_.alias(tensor.shape(), {tensor.strides(), -lowest});
  }

  const Tensor& tensor() const { return tensor_; }
  void write_back() const { gpu::copy_bytes(start_, device_, span_.bytes(), {}, span_.nbytes()); }

 private:
  Device device_;
  std::byte* start_;
  Tensor span_;
  Tensor tensor_;
};

bool copy_by_kernel(const Tensor& source, const Tensor& target) {
  const gpu::Argument argument = source;
  TensorList outputs{target};
  return gpu::run_kernel({"copy", target.device(), {&argument, 1}, outputs});
}

bool are_alike(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.numel() == b.numel() && a.is_contiguous() && b.is_contiguous();
}

void copy_through_host(const Tensor& source, const Tensor& target) {
  const Tensor read = is_gpu(source.device()) ? HostMirror(source).tensor() : source;
  if (target.is_contiguous()) {
    const Tensor staged = Tensor::empty(target.shape(), target.dtype());
    cpu::copy({}, read, staged);
    return gpu::copy_bytes(target.bytes(), target.device(), staged.bytes(), {}, target.nbytes());
  }
  const HostMirror mirror(target);
  cpu::copy({}, read, mirror.tensor());
  mirror.write_back();
}

}  // namespace

void copy_anywhere(const Context& context, const Tensor& source, const Tensor& target) {
  const Device from = source.device();
  const Device to = target.device();
  if (!is_gpu(from) && !is_gpu(to)) return cpu::copy(context, source, target);
  if (target.numel() == 0) return;
  if (are_alike(source, target)) return gpu::copy_bytes(target.bytes(), to, source.bytes(), from, target.nbytes());
  const bool is_host_number = !is_gpu(from) && source.numel() == 1;
  if (from == to || is_host_number) {
    if (!copy_by_kernel(source, target)) copy_through_host(source, target);
  } else {
    copy_anywhere(on_device(source, to), target);
  }
}

Tensor on_device(const Tensor& source, Device device) {
  if (source.device() == device) return source;
  const Tensor dense = contiguous_on(source, source.dtype(), source.device());
  Tensor result = Tensor::empty(source.shape(), source.dtype(), device);
  gpu::copy_bytes(result.bytes(), device, dense.bytes(), dense.device(), result.nbytes());
  result.impl().meta.weak = source.is_weak() && !is_gpu(device);
  return result;
}

Tensor contiguous_on(const Tensor& source, DType dtype, Device device) {
  if (source.is_contiguous() && source.dtype() == dtype && source.device() == device) return source;
  Tensor result = Tensor::empty(source.shape(), dtype, device);
  copy_anywhere(source, result);
  return result;
}

}  // namespace sampan

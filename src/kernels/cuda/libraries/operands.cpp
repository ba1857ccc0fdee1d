#include "kernels/cuda/libraries/operands.h"

#include "kernels/transfer.h"

namespace sampan::cuda {

Tensor permuted(const Tensor& x, std::initializer_list<int64_t> axes) {
  Shape shape;
  Layout layout{{}, x.layout().offset};
  for (const int64_t axis : axes) {
    shape.push_back(x.dim(axis));
    layout.strides.push_back(x.stride(axis));
  }
  return x.alias(std::move(shape), std::move(layout));
}

Tensor copy_of(const Tensor& x) {
  Tensor copy = Tensor::empty(x.shape(), x.dtype(), x.device());
  copy_anywhere(x, copy);
  return copy;
}

Tensor scratch_bytes(size_t bytes, Device device) {
  return Tensor::empty({static_cast<int64_t>(bytes)}, DType::uint8, device);
}

bool fill_zero(const Tensor& out) {
  copy_anywhere(Tensor::number(0), out);
  return true;
}

void run_into(const Tensor& out, std::string_view name, std::initializer_list<Argument> arguments) {
  TensorList outputs{out};
  check(gpu::run_kernel({name, out.device(), {arguments.begin(), arguments.size()}, outputs}), ErrorKind::not_found,
        "there is no GPU kernel for {} of {}.", name, out.meta());
}

void finish_apart(const Tensor& out, const Epilogue& epilogue) {
  if (epilogue.addend.defined()) run_into(out, "add", {out, epilogue.addend});
  if (epilogue.bias.defined()) run_into(out, "add", {out, epilogue.bias});
}

}  // namespace sampan::cuda

#include "kernels/cuda/families/copy.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/copy.h"
#include "kernels/cuda/device/copies.cuh"
#include "kernels/cuda/device/transpose.cuh"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/map.h"
#include "sampan/core/placement.h"

namespace sampan::cuda {
namespace {

// False where tiles would be mostly empty, or gain nothing.
bool copy_in_tiles(const Tensor& source, const Tensor& target) {
  constexpr int64_t kShortestSide = device::kTransposeTile / 4;
  if (source.is_contiguous() && target.is_contiguous()) return false;
  bool suits = false;
  const Tensor operands[] = {source, target};
  for_each_walk(operands, 1, [&](const WalkCall& walked) {
    device::TransposeCall call{walked.walk, walked.walk.row_length, 0, walked.operands[0], walked.operands[1]};
    const int64_t axis = std::find(call.source.strides, call.source.strides + call.tiles.rank, 1) - call.source.strides;
    suits = axis > 0 && axis < call.tiles.rank && call.target.strides[0] == 1 && call.source.strides[0] != 0 &&
            std::min(call.columns, call.tiles.sizes[axis].value) >= kShortestSide;
    if (!suits) return;
    std::swap(call.tiles.sizes[1], call.tiles.sizes[axis]);
    std::swap(call.source.strides[1], call.source.strides[axis]);
    std::swap(call.target.strides[1], call.target.strides[axis]);
    call.rows = call.tiles.sizes[1].value;
    for (const int side : {0, 1}) {
      const int64_t size = call.tiles.sizes[side].value;
      call.tiles.sizes[side] = divisor(divide_up(size, device::kTransposeTile));
      call.tiles.packs = call.tiles.packs / size * call.tiles.sizes[side].value;
    }
    launch(target.device(), {"transpose.cuh", instance("transpose", {target.dtype()})}, call.tiles.packs, call);
  });
  return suits;
}

void copy_same_dtype(const Tensor& source, const Tensor& target) {
  const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
  if (target.is_contiguous()) {
    CUstream stream = use_card(target.device()).stream();
    if (!is_gpu(source.device()) && std::all_of(source.bytes(), source.bytes() + source.nbytes(), is_zero)) {
      return check_driver(cuMemsetD8Async(address_of(target.bytes()), 0, target.nbytes(), stream), "fill memory");
    }
    // A word needs no kernel either, so the 1 that starts a backward pass does not wait for the compiler.
    if (!is_gpu(source.device()) && item_size(source.dtype()) == sizeof(unsigned)) {
      unsigned word = 0;
      std::memcpy(&word, source.bytes(), sizeof word);
      return check_driver(cuMemsetD32Async(address_of(target.bytes()), word, target.numel(), stream), "fill memory");
    }
    if (is_gpu(source.device()) && source.is_contiguous() && source.numel() == target.numel()) {
      return check_driver(
          cuMemcpyDtoDAsync_v2(address_of(target.bytes()), address_of(source.bytes()), target.nbytes(), stream),
          "copy within a card");
    }
  }
  const Tensor from = as_same_size(source);
  const Tensor to = as_same_size(target);
  if (!copy_in_tiles(from, to)) map("copy", "const auto y0 = x0;", {from}, {to});
}

bool copy_into_output(const KernelCall& call, const Tensor& source) {
  if (!is_gpu(source.device()) && source.numel() != 1) return false;
  copy(source, call.outputs[0]);
  return true;
}

// No operator. Each source is short, and goes to its output. All are contiguous, with elements of whole words.
bool copy_together(const KernelCall& call, const TensorList& sources) {
  static_assert(sizeof(device::CopiesCall) <= 4096);
  for (size_t done = 0; done < sources.size();) {
    device::CopiesCall some{};
    for (; done < sources.size() && some.count < device::CopiesCall::kRoom; ++done) {
      some.copies[some.count++] = {static_cast<const unsigned*>(address(sources[done])),
                                   static_cast<unsigned*>(address(call.outputs[done])),
                                   static_cast<int>(sources[done].nbytes() / sizeof(unsigned))};
    }
    launch(call.device, {"copies.cuh", "copy_together"}, some.count, some);
  }
  return true;
}

// The sources are contiguous, of one dtype, and not empty.
bool cast_together(const KernelCall& call, const TensorList& sources) {
  using device::CastsCall;
  const std::string function = instance("cast_together", {sources[0].dtype(), call.outputs[0].dtype()});
  for (size_t done = 0; done < sources.size();) {
    CastsCall some{};
    for (; done < sources.size() && some.count < CastsCall::kRoom; ++done) {
      const int64_t size = sources[done].numel();
      some.casts[some.count++] = {address(sources[done]), address(call.outputs[done]), size, some.pieces};
      some.pieces += divide_up(size, int64_t{CastsCall::kPack} * device::kThreads);
    }
    launch(call.device, {"copies.cuh", function}, some.pieces, some);
  }
  return true;
}

}  // namespace

void copy(const Tensor& source, const Tensor& target) {
  if (target.numel() == 0) return;
  if (!is_gpu(source.device())) return copy_same_dtype(contiguous_as(source, target.dtype()), target);
  if (source.dtype() == target.dtype()) return copy_same_dtype(source, target);
  map("cast", "const auto y0 = x0;", {source}, {target});
}

void copy_unless_in_place(const Tensor& x, const Tensor& out) {
  if (x.bytes() != out.bytes()) copy(x, out);
}

Tensor contiguous_as(const Tensor& source, DType dtype) {
  if (!source.defined() || (source.is_contiguous() && source.dtype() == dtype)) return source;
  if (!is_gpu(source.device())) return cpu::contiguous_as({}, source, dtype);
  Tensor result = Tensor::empty(source.shape(), dtype, source.device());
  copy(source, result);
  return result;
}

Tensor on_card(const Tensor& source, DType dtype, Device device) {
  if (!source.defined() || is_gpu(source.device())) return contiguous_as(source, dtype);
  Tensor result = Tensor::empty(source.shape(), dtype, device);
  copy(source, result);
  return result;
}

void add_copy_kernels() {
  add_kernel("copy", typed<copy_into_output>);
  add_kernel("copy_together", typed<copy_together>);
  add_kernel("cast_together", typed<cast_together>);
}

}  // namespace sampan::cuda

#pragma once

// Tensors and numbers in the forms that kernels take.

#include <algorithm>
#include <bit>

#include "kernels/cuda/compiler/launch.h"
#include "kernels/cuda/device/arguments.cuh"
#include "kernels/cuda/kernel_table.h"
#include "sampan/core/placement.h"

namespace sampan::cuda {

static_assert(static_cast<int>(DType::float16) == device::kFloat16 &&
              static_cast<int>(DType::float64) == device::kFloat64);

// As device code spells it.
inline std::string_view type_name(DType dtype) {
  constexpr std::string_view kNames[kDTypeCount] = {"bool",  "unsigned char", "signed char",    "short",
                                                    "int",   "Size",          "Float16",        "BFloat16",
                                                    "float", "double",        "Complex<float>", "Complex<double>"};
  return kNames[static_cast<int>(dtype)];
}

// The dtype whose kernel moves elements of this size.
inline DType same_size_dtype(DType dtype) {
  constexpr DType kBySize[] = {DType::uint8, DType::int16, DType::int32, DType::int64, DType::complex128};
  return kBySize[std::countr_zero(static_cast<uint64_t>(item_size(dtype)))];
}

inline Tensor as_same_size(const Tensor& tensor) {
  return Tensor::from_storage({tensor.shape(), same_size_dtype(tensor.dtype())}, tensor.storage(), tensor.layout());
}

// A contiguous complex tensor as a flat one of its parts.
inline Tensor as_parts(const Tensor& complex) {
  return Tensor::from_storage({{2 * complex.numel()}, real_dtype(complex.dtype())}, complex.storage(),
                              {{1}, 2 * complex.layout().offset});
}

// As in "softmax<float>".
inline std::string instance(std::string_view name, std::initializer_list<DType> dtypes) {
  std::string text(name);
  for (const DType dtype : dtypes) text.append(text.size() == name.size() ? "<" : ", ").append(type_name(dtype));
  return text + ">";
}

// The dtype in which elements, or the parts of complex ones, are computed.
inline DType compute_dtype(DType dtype) {
  return is_inexact(dtype) ? (is_half(dtype) ? DType::float32 : real_dtype(dtype)) : DType::int64;
}

inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t blocks_for(int64_t threads) { return divide_up(threads, device::kThreads); }
inline int pack_width(DType dtype) { return device::pack_width(item_size(dtype)); }

// Granlund and Montgomery, "Division by Invariant Integers using Multiplication" (1994).
inline device::Divisor divisor(int64_t value) {
  const auto positive = static_cast<uint64_t>(value > 0 ? value : 1);
  const int shift = std::bit_width(positive - 1);
  const auto excess = static_cast<unsigned __int128>((uint64_t{1} << shift) - positive);
  return {static_cast<int64_t>(positive), excess == 0 ? 0 : static_cast<uint64_t>((excess << 64) / positive) + 1,
          shift};
}

// A weak scalar is not. These two pass over tensors that are left out.
inline bool are_on_card(std::initializer_list<Tensor> tensors) {
  return std::ranges::all_of(tensors,
                             [](const Tensor& tensor) { return !tensor.defined() || is_gpu(tensor.device()); });
}
inline bool are_on_card_as(DType dtype, std::initializer_list<Tensor> tensors) {
  return are_on_card(tensors) && std::ranges::all_of(tensors, [&](const Tensor& tensor) {
           return !tensor.defined() || tensor.dtype() == dtype;
         });
}

inline void* address(const Tensor& tensor) { return tensor.defined() ? tensor.bytes() : nullptr; }

// For a real dtype.
inline device::Array array(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  return {tensor.bytes(), static_cast<device::Type>(tensor.dtype())};
}

}  // namespace sampan::cuda

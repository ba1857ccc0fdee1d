// Brings matrix products of any rank and strides down to cuBLAS's: one batch of evenly spaced matrices.

#include "kernels/cuda/libraries/products.h"

#include "kernels/cuda/libraries/cublas_product.h"
#include "kernels/cuda/libraries/kernels.h"
#include "kernels/transfer.h"
#include "sampan/core/windows.h"

namespace sampan::cuda {
namespace {

// A grid has no more blocks on its last axis, and not every algorithm copes with that.
constexpr int64_t kLargestBatch = 65535;
// Beyond this many elements, repeating a broadcast operand costs more than calling cuBLAS for each part of the batch.
constexpr int64_t kLargestRepeat = int64_t{1} << 24;

// The elements of `x`, each once.
Tensor without_repeats(const Tensor& x) {
  Shape shape = x.shape();
  for (int64_t axis = 0; axis + 2 < x.rank(); ++axis) {
    if (x.stride(axis) == 0) shape[axis] = 1;
  }
  return x.alias(std::move(shape), x.layout());
}

// With the leading axes of `out`.
Tensor broadcast(const Tensor& x, const Tensor& out) {
  Shape shape = out.shape();
  Layout layout{IntList(shape.size(), 0), x.layout().offset};
  for (int64_t back = 1; back <= x.rank(); ++back) {
    if (back <= 2) shape[out.rank() - back] = x.dim(-back);
    if (back <= 2 || x.size(-back) != 1) layout.strides[out.rank() - back] = x.stride(-back);
  }
  return x.alias(std::move(shape), std::move(layout));
}

// The leading axes as one, if their strides allow it.
std::optional<Tensor> as_batch(const Tensor& x) {
  int64_t count = 1;
  int64_t stride = 0;
  for (int64_t axis = x.rank() - 3; axis >= 0; --axis) {
    if (x.size(axis) == 1) continue;
    if (count == 1) stride = x.stride(axis);
    if (stride < 0 || x.stride(axis) != stride * count) return std::nullopt;
    count *= x.size(axis);
  }
  return x.alias({count, x.dim(-2), x.dim(-1)}, {{stride, x.stride(-2), x.stride(-1)}, x.layout().offset});
}

// A batch as one taller matrix, if its rows follow on from each other.
std::optional<Tensor> stacked(const Tensor& x) {
  const int64_t row_stride = x.stride(x.size(1) == 1 ? 0 : 1);
  const int64_t rows = x.size(0) * x.size(1);
  if (x.stride(0) != x.size(1) * row_stride || rows > INT32_MAX) return std::nullopt;
  const Tensor tall = x.alias({1, rows, x.dim(2)}, {{0, row_stride, x.stride(2)}, x.layout().offset});
  return matrix_order(tall) ? std::optional(tall) : std::nullopt;
}

// A contiguous batch, whose matrices are stored by rows or by columns as those of `x` are.
Tensor gathered(const Tensor& x) {
  return x.stride(-1) != 1 && x.stride(-2) == 1 ? transposed(copy_of(transposed(x))) : copy_of(x);
}

Tensor item(const Tensor& x, int64_t index) {
  return x.alias(select_shape(x.shape(), 0, index), select_layout(x, 0, index));
}

void multiply_batch(const Tensor& x, const Tensor& y, const Tensor& out, double factor) {
  for (int64_t first = 0; first < out.size(0); first += kLargestBatch) {
    const auto part = [&](const Tensor& it) {
      return narrowed(it, 0, first, std::min(kLargestBatch, out.size(0) - first));
    };
    check(run_cublas(part(x), part(y), factor, {}, part(out)), ErrorKind::not_found,
          "cuBLAS has no algorithm to multiply {} by {}.", x.meta(), y.meta());
  }
}

// Returns whether the epilogue is done too.
bool multiply_alike(const Tensor& x, const Tensor& y, const Tensor& out, double factor, const Epilogue& epilogue) {
  std::optional<Tensor> left = as_batch(x);
  std::optional<Tensor> right = as_batch(y);
  const auto repeats_much = [](const Tensor& it) {
    return it.numel() > kLargestRepeat && without_repeats(it).numel() != it.numel();
  };
  if ((!left && repeats_much(x)) || (!right && repeats_much(y))) {
    for (int64_t i = 0; i < out.size(0); ++i) multiply_alike(item(x, i), item(y, i), item(out, i), factor, {});
    return false;
  }
  if (!left) left = as_batch(gathered(x));
  if (!right) right = as_batch(gathered(y));
  Tensor result = *as_batch(out);
  if (const std::optional<Tensor> tall = right->stride(0) == 0 ? stacked(*left) : std::nullopt) {
    left = tall;
    right = narrowed(*right, 0, 0, 1);
    result = result.alias({1, tall->dim(1), result.dim(2)});
  }
  const bool has_steps = epilogue.bias.defined() || epilogue.addend.defined();
  const bool takes_steps = result.size(0) == 1 && (is_half(out.dtype()) || out.dtype() == DType::float32);
  if (has_steps && takes_steps && run_cublas(*left, *right, factor, epilogue, result)) return true;
  multiply_batch(*left, *right, result, factor);
  return false;
}

bool fits_cublas(const Tensor& x, const Tensor& y, const Tensor& out) {
  return is_inexact(out.dtype()) && std::max({x.size(-2), x.size(-1), y.size(-1)}) <= INT32_MAX;
}

Tensor as_row(const Tensor& x) { return x.alias({1, x.dim(0)}, {{0, x.stride(0)}, x.layout().offset}); }

bool matmul(const KernelCall& call, const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y) {
  const Tensor& out = call.outputs[0];
  const auto matrices = [&](const Tensor& it, bool transpose) {
    const Tensor same = it.dtype() == out.dtype() ? it : contiguous_on(it, out.dtype(), call.device);
    const Tensor wide = it.rank() == 1 ? as_row(same) : same;
    return transpose ? transposed(wide) : wide;
  };
  const Tensor left = matrices(x, x.rank() > 1 && transpose_x);
  const Tensor right = matrices(y, y.rank() == 1 || transpose_y);
  if (!fits_cublas(left, right, out)) return false;
  Shape shape(out.shape().begin(), out.shape().begin() + std::max(left.rank(), right.rank()) - 2);
  shape.push_back(left.dim(-2));
  shape.push_back(right.dim(-1));
  multiply(left, right, out.alias(std::move(shape)));
  return true;
}

bool run_linear(const Tensor& x, const Tensor& weight, const Epilogue& epilogue, const Tensor& out) {
  // No kernel adds complex numbers.
  if (is_complex(out.dtype()) && (epilogue.bias.defined() || epilogue.addend.defined())) return false;
  const auto rows = [&](const Tensor& it) { return it.defined() && x.rank() == 1 ? as_row(it) : it; };
  if (!fits_cublas(rows(x), weight, out)) return false;
  Tensor bias = epilogue.bias;
  if (bias.defined() && !(bias.is_contiguous() && bias.numel() == weight.size(1))) {
    bias = Tensor::empty({weight.dim(1)}, out.dtype(), out.device());
    copy_anywhere(epilogue.bias, bias);
  }
  multiply(rows(x), weight, rows(out), 1, {rows(epilogue.addend), bias});
  return true;
}

bool linear(const KernelCall& call, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return run_linear(x, weight, {.bias = bias}, call.outputs[0]);
}

bool finished_linear(const KernelCall& call, const Tensor& addend, const Tensor& x, const Tensor& weight,
                     const Tensor& bias) {
  return run_linear(x, weight, {contiguous(addend), bias}, call.outputs[0]);
}

}  // namespace

Tensor transposed(const Tensor& x) {
  Shape shape = x.shape();
  Layout layout = x.layout();
  std::swap(shape[x.rank() - 2], shape[x.rank() - 1]);
  std::swap(layout.strides[x.rank() - 2], layout.strides[x.rank() - 1]);
  return x.alias(std::move(shape), std::move(layout));
}

void multiply(const Tensor& x, const Tensor& y, const Tensor& out, double factor, const Epilogue& epilogue) {
  const auto readable = [&](const Tensor& it) {
    return broadcast(matrix_order(it) ? it : copy_of(without_repeats(it)), out);
  };
  if (x.size(-1) == 0) {
    fill_zero(out);
  } else if (multiply_alike(readable(x), readable(y), out, factor, epilogue)) {
    return;
  }
  finish_apart(out, epilogue);
}

void add_product_kernels() {
  add_kernel("matmul", typed<matmul>);
  add_kernel("linear", typed<linear>);
  add_kernel("finished_linear", typed<finished_linear>);
}

}  // namespace sampan::cuda

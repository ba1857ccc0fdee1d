#include "kernels/cpu/declared/linalg.h"

#include <algorithm>
#include <complex>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/matrix/bfloat16_product.h"
#include "kernels/cpu/matrix/packing.h"
#include "kernels/cpu/matrix/pair_tiles.h"
#include "kernels/cpu/matrix/product.h"

namespace sampan::cpu {
namespace {

// The last two axes of a tensor as a matrix.
struct Operand {
  Operand(const Tensor& source, bool transpose, bool vector_is_row) : tensor(source), is_transposed(transpose) {
    if (source.rank() == 1) {
      transpose = !vector_is_row;
      columns = source.size(0);
    } else {
      rows = source.size(-2);
      row_stride = source.stride(-2);
      columns = source.size(-1);
    }
    column_stride = source.stride(-1);
    if (transpose) {
      std::swap(rows, columns);
      std::swap(row_stride, column_stride);
    }
    // The stride of a single item says nothing, and a unit one opens the fast paths.
    if (rows == 1) row_stride = 1;
    if (columns == 1) column_stride = 1;
  }

  // Along the batch axis that is `back` from the last one.
  int64_t batch_stride(int64_t back) const {
    const int64_t axis = tensor.rank() - 3 - back;
    return axis < 0 || tensor.size(axis) == 1 ? 0 : tensor.stride(axis);
  }

  template <class T>
  Matrix<const T> matrix(int64_t offset) const {
    return {tensor.data<T>() + offset, row_stride, column_stride};
  }

  const Tensor& tensor;
  bool is_transposed;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

// For integers, which are unsigned here so that they wrap, and complex numbers.
template <class T>
void multiply_plainly(const Context& context, const Block<T>& block, Matrix<const T> left, Matrix<const T> right) {
  const int64_t grain = 1 + (1 << 15) / (1 + block.columns * block.depth);
  context.parallel_for(block.rows, grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      T* const row = block.result + i * block.result_stride;
      const T* const bias = block.epilogue.column_bias;
      for (int64_t j = 0; j < block.columns; ++j) row[j] = bias != nullptr ? bias[j] : T{};
      for (int64_t k = 0; k < block.depth; ++k) {
        const T factor = *submatrix(left, i, k).data;
        for (int64_t j = 0; j < block.columns; ++j) row[j] += factor * *submatrix(right, k, j).data;
      }
    }
  });
}

template <class T>
void multiply_batch(const Context& context, Operand x, const Operand& y, const Tensor& bias, const Tensor& out) {
  const int64_t batch_rank = std::max<int64_t>({x.tensor.rank(), y.tensor.rank(), 2}) - 2;
  const auto batch_size = [&](int64_t back) { return out.size(batch_rank - 1 - back); };
  // Matrices of x that follow on from each other and meet the same y are one taller matrix.
  int64_t folded = 0;
  for (; folded < batch_rank && y.batch_stride(folded) == 0; ++folded) {
    if (batch_size(folded) == 1) continue;
    if (x.rows == 1) x.row_stride = x.batch_stride(folded);
    if (x.batch_stride(folded) != x.rows * x.row_stride) break;
    x.rows *= batch_size(folded);
  }

  // Where they do not, copying them so that they do costs less than packing y again for each.
  if (folded < batch_rank && y.batch_stride(folded) == 0 && x.rows < y.columns && !x.is_transposed &&
      !x.tensor.is_contiguous()) {
    const Tensor dense = contiguous_as(context, x.tensor, x.tensor.dtype());
    return multiply_batch<T>(context, {dense, false, true}, y, bias, out);
  }

  const auto multiply_one = [&](const Context& within, int64_t index) {
    const Epilogue<T> epilogue{nullptr, bias.defined() ? bias.data<T>() : nullptr, false};
    const Block<T> block{x.rows, y.columns, x.columns, out.data<T>() + index * x.rows * y.columns, y.columns, epilogue};
    int64_t x_offset = 0;
    int64_t y_offset = 0;
    for (int64_t back = folded; index != 0; index /= batch_size(back++)) {
      x_offset += index % batch_size(back) * x.batch_stride(back);
      y_offset += index % batch_size(back) * y.batch_stride(back);
    }
    if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, BFloat16>) {
      multiply_matrices(within, block, x.matrix<T>(x_offset), y.matrix<T>(y_offset));
    } else {
      multiply_plainly(within, block, x.matrix<T>(x_offset), y.matrix<T>(y_offset));
    }
  };

  // Threads take whole matrices as far as those divide evenly, and share each of the rest.
  const int64_t count = out.numel() / (x.rows * y.columns);
  constexpr double kCallCost = 2000;
  const int threads = threads_for(context, static_cast<double>(out.numel()) * static_cast<double>(x.columns) +
                                               kCallCost * static_cast<double>(count));
  const int64_t each = threads == 1 ? 0 : count / threads;
  if (each > 0) {
    run_tasks(threads, [&](int task) {
      for (int64_t i = 0; i < each; ++i) multiply_one({context.device, 1}, task * each + i);
    });
  }
  for (int64_t index = each * threads; index < count; ++index) multiply_one(context, index);
}

void multiply(const Context& context, const Operand& x, const Operand& y, const Tensor& bias, const Tensor& out) {
  switch (out.dtype()) {
    case DType::float32: return multiply_batch<float>(context, x, y, bias, out);
    case DType::float64: return multiply_batch<double>(context, x, y, bias, out);
    case DType::bfloat16: return multiply_batch<BFloat16>(context, x, y, bias, out);
    case DType::int32: return multiply_batch<uint32_t>(context, x, y, bias, out);
    case DType::int64: return multiply_batch<uint64_t>(context, x, y, bias, out);
    case DType::complex64: return multiply_batch<std::complex<float>>(context, x, y, bias, out);
    case DType::complex128: return multiply_batch<std::complex<double>>(context, x, y, bias, out);
    default: fail(ErrorKind::not_found, "there is no kernel for {}.", out.dtype());
  }
}

// Halves are computed in float32, but for bfloat16 on a processor that multiplies it.
DType compute_dtype(const Tensor& x, const Tensor& y, const Tensor& out) {
  if (!is_half(out.dtype())) return out.dtype();
  const auto suits = [](const Tensor& tensor) { return tensor.dtype() == DType::bfloat16 && tensor.numel() > 0; };
  return suits(x) && suits(y) && suits(out) && pair_tiles() != nullptr ? DType::bfloat16 : DType::float32;
}

void multiply_converted(const Context& context, const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y,
                        const Tensor& bias, const Tensor& out) {
  const DType dtype = compute_dtype(x, y, out);
  const auto converted = [&](const Tensor& tensor) {
    return tensor.dtype() == dtype ? tensor : contiguous_as(context, tensor, dtype);
  };
  Tensor row = bias;
  if (bias.defined() && !(bias.is_contiguous() && bias.numel() == y.size(1) && bias.dtype() == dtype)) {
    row = Tensor::empty({y.dim(1)}, dtype, bias.device());
    copy(context, bias, row);
  }
  if (x.dtype() == dtype && y.dtype() == dtype && out.dtype() == dtype) {
    return multiply(context, {x, transpose_x, true}, {y, transpose_y, false}, row, out);
  }
  const Tensor result = out.dtype() == dtype ? out : Tensor::empty(out.shape(), dtype, out.device());
  multiply(context, {converted(x), transpose_x, true}, {converted(y), transpose_y, false}, row, result);
  copy_unless_in_place(context, result, out);
}

}  // namespace

void matmul(const Context& context, const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y,
            const Tensor& out) {
  multiply_converted(context, x, y, transpose_x, transpose_y, {}, out);
}

void linear(const Context& context, const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& out) {
  multiply_converted(context, x, weight, false, false, bias, out);
}

}  // namespace sampan::cpu

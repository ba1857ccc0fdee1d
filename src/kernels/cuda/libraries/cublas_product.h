#pragma once

// One call of cuBLASLt.

#include <optional>

#include "kernels/cuda/libraries/operands.h"

namespace sampan::cuda {

// How cuBLAS can read the last two axes of a tensor: rows, or columns, that are dense and `pitch` apart.
struct MatrixOrder {
  bool by_columns;
  int64_t pitch;
};
std::optional<MatrixOrder> matrix_order(const Tensor& x);

// out = factor * x y, then the epilogue. The three are [batch, rows, columns] with no size 0 or above INT32_MAX, and
// have a `matrix_order`. `out` is contiguous, and a bias has an element for each of its columns.
// False, with nothing queued, if cuBLAS has no algorithm for it.
bool run_cublas(const Tensor& x, const Tensor& y, double factor, const Epilogue& epilogue, const Tensor& out);

}  // namespace sampan::cuda

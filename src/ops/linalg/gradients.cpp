// A vector operand is taken as a matrix of one row, which for y is a transposed one.

#include "ops/linalg/gradients.h"

#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/linalg.h"

namespace sampan::ops {
namespace {

// Restores the axes that vector operands left out of the result.
Tensor as_matrices(const Tensor& out_grad, bool x_is_vector, bool y_is_vector) {
  if (!x_is_vector && !y_is_vector) return out_grad;
  Shape shape = out_grad.shape();
  if (y_is_vector) shape.push_back(1);
  if (x_is_vector) {
    const Dim columns = shape.back();
    shape.back() = 1;
    shape.push_back(columns);
  }
  return reshape(out_grad, shape);
}

// One matrix of all the rows.
Tensor stack_rows(const Tensor& x) {
  if (x.rank() == 2) return x;
  return reshape(x, {element_count({x.shape().begin(), x.shape().end() - 1}), x.dim(-1)});
}

}  // namespace

Tensor matmul_x_grad(const Tensor& out_grad, int64_t x_rank, const Tensor& y, bool transpose_x, bool transpose_y) {
  const Tensor grad = as_matrices(out_grad, x_rank == 1, y.rank() == 1);
  const Tensor right = conj(y.rank() == 1 ? stack_rows(y) : y);
  transpose_y = transpose_y || y.rank() == 1;
  if (transpose_x && x_rank > 1) return matmul(right, grad, transpose_y, true);
  return matmul(grad, right, false, !transpose_y);
}

Tensor matmul_y_grad(const Tensor& out_grad, const Tensor& x, int64_t y_rank, bool transpose_x, bool transpose_y) {
  Tensor grad = as_matrices(out_grad, x.rank() == 1, y_rank == 1);
  Tensor left = conj(x.rank() == 1 ? stack_rows(x) : x);
  transpose_x = transpose_x && x.rank() > 1;
  if (y_rank <= 2 && !transpose_x) {
    // The sum over a batch that shares y becomes part of one product.
    grad = stack_rows(grad);
    left = stack_rows(left);
  }
  if (transpose_y || y_rank == 1) return matmul(grad, left, true, transpose_x);
  return matmul(left, grad, !transpose_x, false);
}

}  // namespace sampan::ops

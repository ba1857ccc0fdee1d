#include "ops/decomposition/rules.h"
#include "ops/operands.h"

namespace sampan::ops {
namespace {

void check_matrix(const Tensor& x, const char* name = "x") {
  check(x.rank() >= 2, "{} must be a matrix or a batch of them, but its shape is {}.", name, x.shape());
}

Dim order_of_square(const Tensor& x) {
  check_matrix(x);
  check(may_equal(x.dim(-2), x.dim(-1)), "x must be square in its last two axes, but its shape is {}.", x.shape());
  return unify(x.dim(-2), x.dim(-1));
}

Shape batch_of(const Tensor& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Shape joined(Shape batch, const Shape& last) {
  for (const Dim size : last) batch.push_back(size);
  return batch;
}

Shape batched(const Tensor& x, const Shape& last) { return joined(batch_of(x), last); }

Dim shorter_side(const Tensor& x) {
  check_matrix(x);
  return minimum(x.dim(-2), x.dim(-1));
}

}  // namespace

TensorMeta infer_same_square(const Tensor& x) {
  const Dim n = order_of_square(x);
  return {batched(x, {n, n}), x.dtype()};
}

TensorMeta infer_solve(const Tensor& x, const Tensor& y, bool strict) {
  const Dim n = order_of_square(x);
  check_matrix(y, "y");
  check(may_equal(n, y.dim(-2)), "the matrix has shape {}, so the right-hand side needs {} rows, but its shape is {}.",
        x.shape(), n, y.shape());
  check(x.dtype() == y.dtype(), "the operands must have the same dtype, but are {} and {}.", x.dtype(), y.dtype());
  return {joined(broadcast_shapes(batch_of(x), batch_of(y)), {unify(n, y.dim(-2)), y.dim(-1)}), x.dtype()};
}

TensorMeta infer_triangular_solve(const Tensor& x, const Tensor& y, bool upper, bool unitriangular) {
  return infer_solve(x, y, false);
}

MetaList infer_lu(const Tensor& x) {
  const Dim k = shorter_side(x);
  return {{x.shape(), x.dtype()}, {batched(x, {k}), DType::int32}, {batch_of(x), DType::int32}};
}

TensorMeta infer_pivot_order(const Tensor& pivots, Dim rows) {
  check(pivots.rank() > 0 && may_be_at_least(rows, pivots.dim(-1)), "pivots of shape {} do not fit {} rows.",
        pivots.shape(), rows);
  Shape shape = pivots.shape();
  shape.back() = rows;
  return {shape, DType::int64};
}

TensorMeta infer_det(const Tensor& x) {
  order_of_square(x);
  return {batch_of(x), x.dtype()};
}

MetaList infer_slogdet(const Tensor& x) {
  const TensorMeta phase = infer_det(x);
  return {phase, {phase.shape, real_dtype(x.dtype())}};
}

MetaList infer_qr(const Tensor& x, bool complete) {
  const Dim shorter = shorter_side(x);
  const Dim k = complete ? x.dim(-2) : shorter;
  return {{batched(x, {x.dim(-2), k}), x.dtype()}, {batched(x, {k, x.dim(-1)}), x.dtype()}};
}

TensorMeta infer_svdvals(const Tensor& x) {
  const Dim k = shorter_side(x);
  return {batched(x, {k}), real_dtype(x.dtype())};
}

MetaList infer_svd(const Tensor& x, bool full_matrices) {
  const Dim k = shorter_side(x);
  const Dim m = x.dim(-2);
  const Dim n = x.dim(-1);
  return {{batched(x, {m, full_matrices ? m : k}), x.dtype()},
          infer_svdvals(x),
          {batched(x, {full_matrices ? n : k, n}), x.dtype()}};
}

TensorMeta infer_eigvalsh(const Tensor& x) {
  const Dim n = order_of_square(x);
  return {batched(x, {n}), real_dtype(x.dtype())};
}

MetaList infer_eigh(const Tensor& x) { return {infer_eigvalsh(x), infer_same_square(x)}; }

MetaList infer_eig(const Tensor& x) {
  MetaList metas = infer_eigh(x);
  for (TensorMeta& meta : metas) meta.dtype = complex_dtype(x.dtype());
  return metas;
}

}  // namespace sampan::ops

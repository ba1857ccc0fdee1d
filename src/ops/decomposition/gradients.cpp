// No rule asks whether a matrix is tall or wide, since a graph may not know: the block that it lacks is just empty.
// Where a factor is only fixed up to a phase or a rotation, the loss is taken not to depend on that choice.

#include "ops/decomposition/gradients.h"

#include "ops/shape/gradients.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/creation.h"
#include "sampan/ops/decomposition.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/index.h"
#include "sampan/ops/linalg.h"
#include "sampan/ops/reduction.h"
#include "sampan/ops/shape.h"

namespace sampan::ops {
namespace {

Tensor transposed(const Tensor& x) {
  IntList perm;
  for (int64_t axis = 0; axis < x.rank(); ++axis) perm.push_back(axis);
  std::swap(perm[x.rank() - 2], perm.back());
  return transpose(x, perm);
}

Tensor adjoint(const Tensor& x) { return transposed(conj(x)); }
Tensor times(const Tensor& x, const Tensor& y) { return matmul(x, y, false, false); }
Tensor adjoint_times(const Tensor& x, const Tensor& y) { return matmul(conj(x), y, true, false); }
Tensor times_adjoint(const Tensor& x, const Tensor& y) { return matmul(x, conj(y), false, true); }
Tensor as_row(const Tensor& x) { return unsqueeze(x, {x.rank() - 1}); }
Tensor as_column(const Tensor& x) { return unsqueeze(x, {x.rank()}); }

Tensor part(const Tensor& x, int64_t axis, Dim start, Dim end) {
  return start == 0 && end == x.dim(axis) ? x : strided_slice(x, {x.rank() + axis}, {start}, {end}, {1});
}
Tensor rows(const Tensor& x, Dim start, Dim end = Dim::kLimit) { return part(x, -2, start, end); }
Tensor columns(const Tensor& x, Dim start, Dim end = Dim::kLimit) { return part(x, -1, start, end); }

Tensor diagonal_mask(Dim n) {
  const Tensor places = arange(0, n, 1, DType::int64);
  return equal(as_column(places), places);
}
Tensor identity(const Tensor& like) { return cast(diagonal_mask(like.dim(-1)), like.dtype()); }
Tensor diagonal_matrix(const Tensor& values) {
  return where(diagonal_mask(values.dim(-1)), as_row(values), Tensor::number(0));
}
Tensor diagonal_of(const Tensor& x) { return diagonal(x, 0, x.rank() - 2, x.rank() - 1); }

// 1 / (values[j] - values[i]) at (i, j), and zero on the diagonal.
Tensor inverse_gaps(const Tensor& values) {
  const Tensor mask = diagonal_mask(values.dim(-1));
  return where(mask, Tensor::number(0), 1.0 / where(mask, Tensor::number(1), as_row(values) - as_column(values)));
}

Tensor minus_adjoint(const Tensor& x) { return x - adjoint(x); }

// The Hermitian matrix that has the lower triangle of `x`.
Tensor mirror_lower(const Tensor& x) {
  const Tensor below = tril(x, -1);
  return below + adjoint(below) + diagonal_matrix(real(diagonal_of(x)));
}

// x times the inverse of the adjoint of the upper triangle of `upper`.
Tensor over_adjoint(const Tensor& x, const Tensor& upper) {
  return adjoint(triangular_solve(upper, adjoint(x), true, false));
}

Tensor inverse_adjoint(const Tensor& x) { return solve(adjoint(x), identity(x), false); }

// The gradient of the first `k` columns of a unitary matrix. The others turn with them, to stay orthogonal.
Tensor leading_columns_gradient(const Tensor& q_grad, const Tensor& q, Dim k) {
  if (q.dim(-1) == k) return q_grad;
  return columns(q_grad, 0, k) - times(columns(q, k), adjoint_times(columns(q_grad, k), columns(q, 0, k)));
}

// The part of `x` that is orthogonal to the columns of `q`.
Tensor outside_span(const Tensor& x, const Tensor& q) { return x - times(q, adjoint_times(q, x)); }

}  // namespace

Tensor per_matrix(const Tensor& values) { return unsqueeze(values, {values.rank(), values.rank() + 1}); }

Tensor cholesky_gradient(const Tensor& out_grad, const Tensor& out) {
  const Tensor upper = adjoint(out);
  const Tensor middle = mirror_lower(times(upper, out_grad)) * 0.5;
  return over_adjoint(triangular_solve(upper, middle, true, false), upper);
}

TensorList solve_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& out, bool strict) {
  const Tensor y_grad = solve(adjoint(x), out_grad, strict);
  return {-times_adjoint(y_grad, out), y_grad};
}

TensorList triangular_solve_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& out, bool upper,
                                     bool unitriangular) {
  const Tensor y_grad = triangular_solve(adjoint(x), out_grad, !upper, unitriangular);
  const Tensor whole = -times_adjoint(y_grad, out);
  return {upper ? triu(whole, unitriangular ? 1 : 0) : tril(whole, unitriangular ? -1 : 0), y_grad};
}

Tensor lu_gradient(const Tensor& out_grad, const Tensor& out, const Tensor& pivots) {
  const Dim k = pivots.dim(-1);
  const Tensor square = columns(rows(out, 0, k), 0, k);
  const Tensor square_grad = columns(rows(out_grad, 0, k), 0, k);
  const auto under_lower = [&](const Tensor& x) { return triangular_solve(adjoint(square), x, true, true); };

  const Tensor below_grad = over_adjoint(columns(rows(out_grad, k), 0, k), square);
  const Tensor beside_grad = under_lower(columns(rows(out_grad, 0, k), k));
  const Tensor lower_grad = square_grad - times_adjoint(beside_grad, columns(rows(out, 0, k), k));
  const Tensor upper_grad = square_grad - adjoint_times(columns(rows(out, k), 0, k), below_grad);
  const Tensor middle = tril(adjoint_times(tril(square, -1) + identity(square), lower_grad), -1) +
                        triu(times_adjoint(upper_grad, triu(square, 0)), 0);

  Shape paddings(2 * out.rank());
  paddings.back() = out.dim(-1) - k;
  const Tensor top = concat({over_adjoint(under_lower(middle), square), beside_grad}, -1);
  const Tensor swapped = with_shape(concat({top, pad(below_grad, paddings, Tensor::number(0))}, -2), out.shape());
  const Tensor order = expand(as_column(pivot_order(pivots, out.dim(-2))), out.shape());
  return put_along_axis(zeros(out.meta()), order, swapped, out.rank() - 2, true);
}

Tensor cofactors_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& out) {
  const Tensor inverse = inverse_adjoint(x);
  return sum(out_grad * conj(out), {-2, -1}, true) * inverse - times(matmul(inverse, out_grad, false, true), conj(out));
}

Tensor slogdet_gradient(const Tensor& phase_grad, const Tensor& log_grad, const Tensor& x, const Tensor& phase) {
  Tensor scale = or_zeros(log_grad, {phase.shape(), real_dtype(x.dtype())});
  if (phase_grad.defined() && is_complex(x.dtype())) scale = complex(scale, imag(conj(phase) * phase_grad));
  return per_matrix(scale) * inverse_adjoint(x);
}

Tensor qr_gradient(const Tensor& q_grad, const Tensor& r_grad, const Tensor& x, const Tensor& q, const Tensor& r) {
  const Dim k = minimum(x.dim(-2), x.dim(-1));
  const Tensor basis = columns(q, 0, k);
  const Tensor square = columns(rows(r, 0, k), 0, k);
  const Tensor beside_grad = columns(rows(r_grad, 0, k), k);
  const Tensor basis_grad = leading_columns_gradient(q_grad, q, k) + times_adjoint(columns(x, k), beside_grad);
  const Tensor middle = times_adjoint(square, columns(rows(r_grad, 0, k), 0, k)) - adjoint_times(basis_grad, basis);
  const Tensor leading_grad = over_adjoint(basis_grad + times(basis, mirror_lower(middle)), square);
  return with_shape(concat({leading_grad, times(basis, beside_grad)}, -1), x.shape());
}

Tensor svd_gradient(const Tensor& u_grad, const Tensor& s_grad, const Tensor& vh_grad, const Tensor& u, const Tensor& s,
                    const Tensor& vh) {
  const Dim k = s.dim(-1);
  const Tensor left = columns(u, 0, k);
  const Tensor right = adjoint(rows(vh, 0, k));
  // What the gradient of one side's vectors gives, as a matrix that the adjoint of the other side's then multiplies.
  const auto side = [&](const Tensor& all_grad, const Tensor& all, const Tensor& vectors) {
    const Tensor grad = leading_columns_gradient(all_grad, all, k);
    const Tensor turn = minus_adjoint(adjoint_times(vectors, grad));
    Tensor middle = turn * inverse_gaps(s * s) * as_row(s);
    if (is_complex(u.dtype())) middle = middle + diagonal_matrix(diagonal_of(turn) / (4.0 * s));
    const Tensor inside = times(vectors, middle);
    return vectors.dim(-2) == k ? inside : inside + outside_span(grad, vectors) / as_row(s);
  };
  Tensor total = times_adjoint(left * as_row(or_zeros(s_grad, s.meta())), right);
  if (u_grad.defined()) total = total + times_adjoint(side(u_grad, u, left), right);
  if (vh_grad.defined()) total = total + times_adjoint(left, side(adjoint(vh_grad), adjoint(vh), right));
  return total;
}

Tensor svdvals_gradient(const Tensor& out_grad, const Tensor& x) {
  const TensorList factors = svd(x, false);
  return times(factors[0] * as_row(out_grad), factors[2]);
}

Tensor eigh_gradient(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                     const Tensor& vectors) {
  Tensor left = vectors * as_row(or_zeros(values_grad, values.meta()));
  if (vectors_grad.defined()) {
    left = left + times(vectors, minus_adjoint(adjoint_times(vectors, vectors_grad)) * (inverse_gaps(values) * 0.5));
  }
  return times_adjoint(left, vectors);
}

Tensor eigvalsh_gradient(const Tensor& out_grad, const Tensor& x) {
  const TensorList pair = eigh(x);
  return eigh_gradient(out_grad, {}, pair[0], pair[1]);
}

Tensor eig_gradient(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                    const Tensor& vectors) {
  Tensor middle = diagonal_matrix(or_zeros(values_grad, values.meta()));
  if (vectors_grad.defined()) {
    const Tensor turn = adjoint_times(vectors, vectors_grad);
    const Tensor stretch = adjoint_times(vectors, vectors) * as_row(real(diagonal_of(turn)));  // their length is fixed
    middle = middle + (turn - stretch) * conj(inverse_gaps(values));
  }
  return solve(adjoint(vectors), times_adjoint(middle, vectors), false);
}

// The derivative in the direction G is the upper right block of exp([[A, G], [0, A]]).
Tensor matrix_exp_gradient(const Tensor& out_grad, const Tensor& x) {
  const Tensor a = adjoint(x);
  const Tensor blocks = concat({concat({a, out_grad}, -1), concat({zeros(a.meta()), a}, -1)}, -2);
  return with_shape(columns(rows(matrix_exp(blocks), 0, x.dim(-1)), x.dim(-1)), x.shape());
}

}  // namespace sampan::ops

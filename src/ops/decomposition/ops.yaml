# Each takes the matrices in the last two axes. The kernels call LAPACK.

# The lower factor, from the lower triangle. Here and in eigh the gradient is Hermitian, as x is taken to be.
- op: cholesky
  args: (Tensor x)
  dtypes: &lapack [float32, float64, complex64, complex128]
  infer: infer_same_square
  strided: true
  grad:
    x: cholesky_gradient(out_grad, out)

# x @ out = y; leading axes broadcast. Unless `strict`, a singular matrix gives infinities and not an error.
- op: solve
  args: (Tensor x, Tensor y, bool strict = true)
  dtypes: *lapack
  strided: true
  grad:
    x, y: solve_gradient(out_grad, x, out, strict)

- op: triangular_solve
  args: (Tensor x, Tensor y, bool upper = true, bool unitriangular = false)
  dtypes: *lapack
  strided: true
  grad:
    x, y: triangular_solve_gradient(out_grad, x, out, upper, unitriangular)

# Both factors in one matrix, the row swaps counted from 1, and the place of the first zero pivot, or 0.
- op: lu
  args: (Tensor x)
  output: (out, pivots, info)
  dtypes: *lapack
  strided: true
  grad:
    x: lu_gradient(out_grad, out, pivots)
  non_differentiable: [pivots, info]

# Which of the `rows` ends in each place after the swaps of lu.
- op: pivot_order
  args: (Tensor pivots, Dim rows)
  dtypes: [int32]

- op: det
  args: (Tensor x)
  dtypes: *lapack
  strided: true
  grad:
    x: per_matrix(out_grad) * conj(cofactors(x))

# The slope of det, which a singular matrix has too.
- op: cofactors
  args: (Tensor x)
  dtypes: *lapack
  infer: infer_same_square
  strided: true
  grad:
    x: cofactors_gradient(out_grad, x, out)

- op: slogdet
  args: (Tensor x)
  output: (phase, log_magnitude)
  dtypes: *lapack
  strided: true
  grad:
    x: slogdet_gradient(phase_grad, log_magnitude_grad, x, phase)

- op: qr
  args: (Tensor x, bool complete = false)
  output: (q, r)
  dtypes: *lapack
  strided: true
  grad:
    x: qr_gradient(or_zeros(q_grad, q.meta()), or_zeros(r_grad, r.meta()), x, q, r)

- op: svd
  args: (Tensor x, bool full_matrices = false)
  output: (u, s, vh)
  dtypes: *lapack
  strided: true
  grad:
    x: svd_gradient(u_grad, s_grad, vh_grad, u, s, vh)

- op: svdvals
  args: (Tensor x)
  dtypes: *lapack
  strided: true
  grad:
    x: svdvals_gradient(out_grad, x)

# From the lower triangle.
- op: eigh
  args: (Tensor x)
  output: (values, vectors)
  dtypes: *lapack
  strided: true
  grad:
    x: eigh_gradient(values_grad, vectors_grad, values, vectors)

- op: eigvalsh
  args: (Tensor x)
  dtypes: *lapack
  strided: true
  grad:
    x: eigvalsh_gradient(out_grad, x)

# It has no twin without vectors: LAPACK might order those values differently from the ones that a gradient needs.
- op: eig
  args: (Tensor x)
  output: (values, vectors)
  dtypes: *lapack
  strided: true
  grad:
    x: eig_gradient(values_grad, vectors_grad, values, vectors)

- op: matrix_exp
  args: (Tensor x)
  dtypes: *lapack
  infer: infer_same_square
  grad:
    x: matrix_exp_gradient(out_grad, x)

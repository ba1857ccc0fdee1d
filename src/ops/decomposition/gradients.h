#pragma once

#include "sampan/core/tensor.h"

namespace sampan::ops {

// One value for each matrix of a batch, with two axes added so that it broadcasts against them.
Tensor per_matrix(const Tensor& values);

Tensor cholesky_gradient(const Tensor& out_grad, const Tensor& out);
TensorList solve_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& out, bool strict);
TensorList triangular_solve_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& out, bool upper,
                                     bool unitriangular);
Tensor lu_gradient(const Tensor& out_grad, const Tensor& out, const Tensor& pivots);
Tensor cofactors_gradient(const Tensor& out_grad, const Tensor& x, const Tensor& out);
Tensor qr_gradient(const Tensor& q_grad, const Tensor& r_grad, const Tensor& x, const Tensor& q, const Tensor& r);
Tensor svdvals_gradient(const Tensor& out_grad, const Tensor& x);
Tensor eigvalsh_gradient(const Tensor& out_grad, const Tensor& x);
Tensor matrix_exp_gradient(const Tensor& out_grad, const Tensor& x);

// In these, all but one of the gradients may be undefined.
Tensor slogdet_gradient(const Tensor& phase_grad, const Tensor& log_grad, const Tensor& x, const Tensor& phase);
Tensor svd_gradient(const Tensor& u_grad, const Tensor& s_grad, const Tensor& vh_grad, const Tensor& u, const Tensor& s,
                    const Tensor& vh);
Tensor eigh_gradient(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                     const Tensor& vectors);
Tensor eig_gradient(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values, const Tensor& vectors);

}  // namespace sampan::ops

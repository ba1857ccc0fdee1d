"""The normal distribution of vectors."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, as_parameters, check_same_kind, normals, to_value
from sampan.distribution.distribution import Distribution
from sampan.tensor._matrices import as_column, as_row, check_square, identity, transposed


class MultivariateNormal(Distribution):
    """Normal vectors with mean ``loc``, given one of their covariance, its inverse, or its lower Cholesky factor."""

    def __init__(
        self,
        loc: Parameter,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
    ) -> None:
        given = [matrix for matrix in (covariance_matrix, precision_matrix, scale_tril) if matrix is not None]
        if len(given) != 1:
            raise ValueError("MultivariateNormal: give exactly one of covariance_matrix, precision_matrix, scale_tril.")
        loc, matrix = as_parameters(loc, given[0])
        check_square("MultivariateNormal", matrix)
        if scale_tril is not None:
            self._factor = _ops.tril(matrix, 0)
        elif covariance_matrix is not None:
            self._factor = _ops.cholesky(matrix)
        else:  # reversing both axes turns the factor of the precision into the inverse of that of the covariance
            upper = _ops.flip(_ops.cholesky(_ops.flip(matrix, [-2, -1])), [-2, -1])
            size = dims_of(matrix)[-1]
            self._factor = _ops.triangular_solve(transposed(upper), identity(size, size, matrix.dtype), False)
        self.loc = _ops.broadcast_tensors([loc, matrix[..., 0]])[0]
        self.covariance_matrix, self.precision_matrix, self.scale_tril = covariance_matrix, precision_matrix, scale_tril
        self.dtype = self.loc.dtype
        super().__init__(dims_of(self.loc)[:-1], dims_of(self.loc)[-1:])

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return _ops.expand(_ops.sum(_ops.square(self._factor), [-1]), dims_of(self.loc))

    def rsample(self, shape: Shape = ()) -> Tensor:
        noise = as_row(normals(self._extend_shape(shape), self.dtype))
        return self.loc + _ops.squeeze(_ops.matmul(noise, self._factor, False, True), [-2])

    def _whitened_energy(self, columns: Tensor) -> Tensor:
        return _ops.sum(_ops.square(_ops.triangular_solve(self._factor, columns, False)), [-2, -1]) / 2

    def _log_normalizer(self) -> Tensor:
        diagonal = _ops.diagonal(self._factor, 0, -2, -1)
        return _ops.sum(_ops.log(diagonal) + math.log(2 * math.pi) / 2, [-1])

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._whitened_energy(as_column(to_value(value, self.dtype) - self.loc)) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return _ops.expand(self._log_normalizer() + self._event_shape[0] / 2, self._batch_shape)

    def kl_divergence(self, other: MultivariateNormal) -> Tensor:
        check_same_kind(MultivariateNormal, other)
        return other._whitened_energy(self._factor) - other.log_prob(self.loc) - self.entropy()

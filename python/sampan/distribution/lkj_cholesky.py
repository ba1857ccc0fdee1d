"""The distribution of Lewandowski, Kurowicka and Joe (2009) over correlation matrices."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, as_parameters, gammas, normals, to_value
from sampan.distribution.distribution import Distribution
from sampan.framework import dtype as dtypes
from sampan.framework.dtype import DType
from sampan.tensor._matrices import as_column, as_row, identity


class LKJCholesky(Distribution):
    """Cholesky factors of ``dim`` by ``dim`` correlations, with a density like ``det ** (concentration - 1)``.

    ``sample_method`` is "onion" or "cvine"; both draw from the same distribution.
    """

    def __init__(self, dim: int = 2, concentration: Parameter = 1.0, sample_method: str = "onion") -> None:
        if not isinstance(dim, int):
            raise TypeError(f"LKJCholesky: dim must be an int, but is {dim!r}.")
        if dim < 2 or sample_method not in ("onion", "cvine"):
            raise ValueError(
                f"LKJCholesky: needs dim >= 2 and 'onion' or 'cvine', but got {dim} and {sample_method!r}."
            )
        (concentration,) = as_parameters(concentration)
        self.concentration = _ops.require(
            concentration, concentration > 0, "LKJCholesky: concentration must be positive"
        )
        self.dim = dim
        self.sample_method = sample_method
        self.dtype = concentration.dtype
        super().__init__(dims_of(concentration), (dim, dim))

    def _steps(self, dtype: DType) -> tuple[Tensor, Tensor]:
        """0 to ``dim - 1``, and the order of the beta distribution at each."""
        steps = _ops.arange(0, self.dim, 1, dtype)
        return steps, as_column(_ops.cast(self.concentration, dtype)) + (self.dim - 1 - steps) / 2

    def sample(self, shape: Shape = ()) -> Tensor:
        sizes = self._extend_shape(shape)
        steps, orders = self._steps(dtypes.float64)
        diagonal = identity(self.dim, self.dim, dtypes.bool_)
        if self.sample_method == "onion":  # a row is a normal vector and the root of a chi-square, scaled to length 1
            roots = _ops.sqrt(2 * gammas(orders, sizes[:-1]))
            rows = _ops.where(diagonal, as_row(roots), _ops.tril(normals(sizes, dtypes.float64), -1))
            return _ops.cast(rows / _ops.sqrt(_ops.sum(_ops.square(rows), [-1], True)), self.dtype)
        orders = as_row(_ops.where(steps < self.dim - 1, orders - 0.5, 1))
        a, b = gammas(orders, sizes), gammas(orders, sizes)
        partial = _ops.tril((a - b) / (a + b), -1)
        shrinking = _ops.tril(_ops.log(4 * (a / (a + b)) * (b / (a + b))) / 2, -1)
        left = _ops.exp(_ops.cumsum(shrinking, -1) - shrinking)
        return _ops.cast(_ops.where(diagonal, 1, partial) * left, self.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        steps, orders = (x[..., 1:] for x in self._steps(self.dtype))
        diagonal = _ops.diagonal(to_value(value, self.dtype), 0, -2, -1)[..., 1:]
        normalizers = steps * (math.log(math.pi) / 2) + _ops.lgamma(orders) - _ops.lgamma(orders + steps / 2)
        return _ops.sum((2 * orders - 2) * _ops.log(diagonal) - normalizers, [-1])

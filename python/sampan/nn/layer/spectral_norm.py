"""Dividing a weight by its largest singular value, found by power iteration."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike
from sampan.framework.param_attr import ParamAttr
from sampan.nn.initializer import Normal
from sampan.nn.layer.layers import Layer
from sampan.tensor._sizes import axis_position

__all__ = ["SpectralNorm"]


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    """With the axis ``dim`` as its rows."""
    moved = _ops.transpose(weight, [dim, *(axis for axis in range(weight.ndim) if axis != dim)])
    return _ops.flatten(_ops.unsqueeze(moved, [1]), 1, -1)


def unit(vector: Tensor, eps: float) -> Tensor:
    return (vector / (_ops.sqrt(_ops.squared_l2_norm(vector)) + eps)).astype(vector.dtype)


def power_iteration(matrix: Tensor, u: Tensor, v: Tensor, count: int, eps: float) -> tuple[Tensor, Tensor]:
    """Better estimates of the first singular vectors, which carry no gradient."""
    matrix, u, v = matrix.detach(), u.detach().astype(matrix.dtype), v.detach().astype(matrix.dtype)
    for _ in range(count):
        v = unit(_ops.matmul(u, matrix), eps)
        u = unit(_ops.matmul(matrix, v), eps)
    return u, v


def singular_value(matrix: Tensor, u: Tensor, v: Tensor) -> Tensor:
    return _ops.matmul(u, _ops.matmul(matrix, v))


class SpectralNorm(Layer):
    """Divides a weight of ``weight_shape`` by its spectral norm, as a matrix whose rows are the axis ``dim``.

    Each call takes ``power_iters`` steps from the same random vectors, ``weight_u`` and ``weight_v``.
    """

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._weight_shape = list(weight_shape)
        if min(self._weight_shape, default=0) <= 0:
            raise AssertionError(f"SpectralNorm: every size must be positive, but weight_shape is {weight_shape}.")
        self._dim = axis_position("SpectralNorm", dim, len(self._weight_shape), AssertionError)
        self._power_iters = power_iters
        self._eps = eps
        rows, frozen = self._weight_shape[dim], ParamAttr(initializer=Normal(), trainable=False)
        self.weight_u = self.create_parameter([rows], frozen, dtype)
        self.weight_v = self.create_parameter([math.prod(self._weight_shape) // rows], frozen, dtype)

    def forward(self, x: Tensor) -> Tensor:
        matrix = as_matrix(x, self._dim)
        u, v = power_iteration(matrix, self.weight_u, self.weight_v, self._power_iters, self._eps)
        return x / singular_value(matrix, u, v)

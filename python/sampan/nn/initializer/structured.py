"""Initializers that give a weight a structure: orthogonal, identity or interpolating."""

from __future__ import annotations

import math

import numpy as np

import sampan
from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import DType
from sampan.nn.initializer.initializer import Initializer
from sampan.nn.initializer.random import Normal, drawing_dtype

__all__ = ["Bilinear", "Dirac", "Orthogonal"]


class Orthogonal(Initializer):
    """Draws a matrix with orthonormal rows, or columns if it has fewer of those, times ``gain``.

    The axes after the first count as one.
    """

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = gain

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        if len(shape) < 2:
            raise AssertionError(f"Orthogonal needs 2 or more dimensions, but the shape is {shape}.")
        rows, columns = shape[0], math.prod(shape[1:])
        q, r = sampan.linalg.qr(Normal()._values([max(rows, columns), min(rows, columns)], drawing_dtype(dtype)))
        q = _ops.where(_ops.diagonal(r) < 0, -q, q) * self._gain  # these signs make the draw uniform
        return _ops.reshape(q if rows >= columns else _ops.transpose(q, [1, 0]), shape)


class Dirac(Initializer):
    """Makes a convolution of ``groups`` groups pass on as many of its input channels as it can, unchanged."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        if groups <= 0:
            raise AssertionError(f"Dirac: groups must be positive, but is {groups}.")
        self._groups = groups

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        if len(shape) not in (3, 4, 5) or shape[0] % self._groups:
            raise AssertionError(f"Dirac needs a 3-D to 5-D weight of {self._groups} equal groups, but got {shape}.")
        values = np.zeros(shape, np.float32)
        identity = np.eye(shape[0] // self._groups, shape[1])
        centre = [size // 2 for size in shape[2:]]
        np.moveaxis(values, (0, 1), (-2, -1))[tuple(centre)] = np.tile(identity, (self._groups, 1))
        return sampan.to_tensor(values)


class Bilinear(Initializer):
    """Makes each square filter of a transposed 2-D convolution interpolate bilinearly."""

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear needs a 4-D weight with square filters, but the shape is {shape}.")
        size = shape[3]
        ramp = 1 - abs(np.arange(size) - (size - 1) / 2) / math.ceil(size / 2)
        return _ops.expand(sampan.to_tensor(np.outer(ramp, ramp)), shape)

"""Initializers that draw from a fixed distribution."""

from __future__ import annotations

import math

import sampan
from sampan._core import Tensor
from sampan.framework.dtype import DType
from sampan.nn.initializer.initializer import Initializer

__all__ = ["Normal", "TruncatedNormal", "Uniform"]


def _drawing_dtype(dtype: DType) -> DType:
    return DType.FLOAT64 if dtype == DType.FLOAT64 else DType.FLOAT32


class Uniform(Initializer):
    """Draws uniformly from ``[low, high)``."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        if high < low:
            raise AssertionError(f"Uniform: high must be at least low, but the range is [{low}, {high}).")
        self._low = low
        self._high = high

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        return sampan.uniform(shape, _drawing_dtype(dtype), self._low, self._high)


class Normal(Initializer):
    """Draws from a normal distribution."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean = mean
        self._std_dev = std

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        return sampan.standard_normal(shape, _drawing_dtype(dtype)) * self._std_dev + self._mean


class TruncatedNormal(Initializer):
    """Draws from the part of a normal distribution within ``[a, b]``. The bounds are values, not multiples of std."""

    def __init__(
        self, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, name: str | None = None
    ) -> None:
        if std <= 0 or a > b:
            raise ValueError(f"TruncatedNormal needs std > 0 and a <= b, but got std={std}, a={a}, b={b}.")
        self._mean = mean
        self._std_dev = std
        self._a = a
        self._b = b

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        # Inverse transform sampling. In float32 a draw would round to an end of the range, where erfinv is infinite,
        # once in some millions, and leave a weight at a bound a hundred standard deviations away.
        scale = self._std_dev * math.sqrt(2)
        low, high = (math.erf((bound - self._mean) / scale) for bound in (self._a, self._b))
        draws = sampan.uniform(shape, DType.FLOAT64, low, high)
        return sampan.clip(sampan.erfinv(draws) * scale + self._mean, self._a, self._b)

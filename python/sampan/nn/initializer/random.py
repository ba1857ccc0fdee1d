"""Initializers that draw from a fixed distribution."""

from __future__ import annotations

import functools
import math

import sampan
from sampan._core import Tensor
from sampan.framework.dtype import DType, is_complex
from sampan.nn.initializer.initializer import Initializer

__all__ = ["Normal", "TruncatedNormal", "Uniform"]


def drawing_dtype(dtype: DType) -> DType:
    """That of a real number, or of each part of a complex one."""
    return DType.FLOAT64 if dtype in (DType.FLOAT64, DType.COMPLEX128) else DType.FLOAT32


class Uniform(Initializer):
    """Draws uniformly from ``[low, high)``, each part of a complex number on its own."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        if high < low:
            raise AssertionError(f"Uniform: high must be at least low, but the range is [{low}, {high}).")
        self._low = low
        self._high = high

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        draw = functools.partial(sampan.uniform, shape, drawing_dtype(dtype), self._low, self._high)
        return sampan.complex(draw(), draw()) if is_complex(dtype) else draw()


class Normal(Initializer):
    """Draws from a normal distribution. The parts of a complex number each have half of the variance."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean = mean
        self._std_dev = std

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        draws = sampan.standard_normal(shape, dtype if is_complex(dtype) else drawing_dtype(dtype))
        return draws * self._std_dev + self._mean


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
        scale = self._std_dev * math.sqrt(2)
        low, high = (math.erf((bound - self._mean) / scale) for bound in (self._a, self._b))
        if (low, high) == (-1, 1):  # the bounds cut nothing off, as with the usual std=0.02
            draws = Normal(self._mean, self._std_dev)._values(shape, drawing_dtype(dtype))
        else:
            draws = _inverse_erf(sampan.uniform(shape, DType.FLOAT64, low, high)) * scale + self._mean
        return sampan.clip(draws, self._a, self._b)


def _inverse_erf(y: Tensor) -> Tensor:
    """Winitzki's closed form, which is within 0.2%, then two of Newton's steps. `erfinv` would import SciPy."""
    y = sampan.clip(y, -1 + 2**-53, 1 - 2**-53)
    a = 0.147
    logarithm = sampan.log((1 - y) * (1 + y))
    middle = 2 / (math.pi * a) + logarithm / 2
    x = sampan.sign(y) * sampan.sqrt(sampan.abs(sampan.sqrt(middle * middle - logarithm / a) - middle))
    for _ in range(2):
        x = x - (sampan.erf(x) - y) * sampan.exp(x * x) * (math.sqrt(math.pi) / 2)
    return x

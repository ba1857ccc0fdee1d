"""Tests of whether values lie in a set."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor


class Constraint:
    """Called on values, it says which of them belong to a set."""

    def __call__(self, value: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define __call__.")

    def check(self, value: Tensor) -> Tensor:
        """The same as calling it."""
        return self(value)


class Real(Constraint):
    """Anything but NaN."""

    def __call__(self, value: Tensor) -> Tensor:
        return ~_ops.isnan(value)


class Range(Constraint):
    """From ``lower`` to ``upper``, with both."""

    def __init__(self, lower: float | Tensor, upper: float | Tensor) -> None:
        self._lower = lower
        self._upper = upper

    def __call__(self, value: Tensor) -> Tensor:
        return (value >= self._lower) & (value <= self._upper)


class Positive(Constraint):
    """Zero and above."""

    def __call__(self, value: Tensor) -> Tensor:
        return value >= 0


class Simplex(Constraint):
    """Shares that sum to 1 along the last axis."""

    def __call__(self, value: Tensor) -> Tensor:
        return _ops.all(value >= 0, [-1]) & (_ops.abs(_ops.sum(value, [-1]) - 1) < 1e-6)


real = Real()
positive = Positive()
simplex = Simplex()

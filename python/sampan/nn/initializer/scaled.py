"""Initializers whose spread follows from the weight's shape, so that signals keep their size from layer to layer."""

from __future__ import annotations

import math

from sampan._core import Tensor
from sampan.framework.dtype import DType
from sampan.nn.initializer.initializer import Initializer
from sampan.nn.initializer.random import Normal, Uniform

__all__ = ["KaimingNormal", "KaimingUniform", "XavierNormal", "XavierUniform", "calculate_gain"]

_GAINS: dict[str, float] = {
    "linear": 1,
    "sigmoid": 1,
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
    **{form.format(rank): 1 for form in ("conv{}d", "conv{}d_transpose", "conv_transpose{}d") for rank in (1, 2, 3)},
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """Return the factor on a weight's spread that makes up for an activation. ``param`` is leaky_relu's slope."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"calculate_gain: {nonlinearity!r} is not one of {[*_GAINS, 'leaky_relu']}.")
    return _GAINS[nonlinearity]


def _fans(shape: list[int]) -> tuple[int, int]:
    """Inputs per output and outputs per input. A matrix is [in, out], but a filter is [out, in, *window]."""
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


class _Scaled(Initializer):
    """Draws around zero with a standard deviation of gain / sqrt(fan)."""

    _uniform: bool
    _gain: float

    def _fan(self, shape: list[int]) -> float:
        raise NotImplementedError

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        std = self._gain / math.sqrt(self._fan(shape) or 1)  # only an empty weight has no fan
        limit = math.sqrt(3) * abs(std)
        return (Uniform(-limit, limit) if self._uniform else Normal(0.0, std))._values(shape, dtype)


class _Xavier(_Scaled):
    def __init__(
        self, fan_in: float | None = None, fan_out: float | None = None, gain: float = 1.0, name: str | None = None
    ) -> None:
        self._fan_in = fan_in
        self._fan_out = fan_out
        self._gain = gain

    def _fan(self, shape: list[int]) -> float:
        fan_in, fan_out = _fans(shape)
        return (
            (fan_in if self._fan_in is None else self._fan_in) + (fan_out if self._fan_out is None else self._fan_out)
        ) / 2


class XavierNormal(_Xavier):
    """Draws from a normal distribution whose standard deviation is ``gain * sqrt(2 / (fan_in + fan_out))``."""

    _uniform = False


class XavierUniform(_Xavier):
    """Draws uniformly within ``gain * sqrt(6 / (fan_in + fan_out))`` of zero."""

    _uniform = True


class _Kaiming(_Scaled):
    def __init__(
        self, fan_in: float | None = None, negative_slope: float = 0.0, nonlinearity: str = "relu", mode: str = "fan_in"
    ) -> None:
        if mode not in ("fan_in", "fan_out"):
            raise ValueError(f"{type(self).__name__}: mode must be 'fan_in' or 'fan_out', but is {mode!r}.")
        if mode == "fan_out" and fan_in is not None:
            raise ValueError(f"{type(self).__name__}: fan_in={fan_in} has no effect with mode='fan_out'.")
        self._fan_in = fan_in
        self._mode = mode
        self._gain = calculate_gain(nonlinearity, negative_slope)

    def _fan(self, shape: list[int]) -> float:
        return _fans(shape)[self._mode == "fan_out"] if self._fan_in is None else self._fan_in


class KaimingNormal(_Kaiming):
    """Draws from a normal distribution whose standard deviation is ``calculate_gain(...) / sqrt(fan)``."""

    _uniform = False


class KaimingUniform(_Kaiming):
    """Draws uniformly within ``calculate_gain(...) * sqrt(3 / fan)`` of zero."""

    _uniform = True

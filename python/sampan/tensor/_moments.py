"""Averages and spreads."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DTypeLike, is_complex
from sampan.tensor._precision import as_given, narrowed, widened
from sampan.tensor.methods import tensor_method
from sampan.tensor.reductions import Axes

__all__ = [
    "mean",
    "nanmean",
    "std",
    "var",
]


@tensor_method
@aliases(x="input", axis="dim")
def mean(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The average over ``axis``, or over everything. That of integers is rounded toward zero."""
    return write_out(_ops.mean(as_given(x, dtype), axis, keepdim), out)


@tensor_method
def nanmean(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The average of the elements that are not NaN."""
    present = ~_ops.isnan(x)
    total = _ops.sum(_ops.where(present, widened(x), 0), axis, keepdim)
    return narrowed(total / _ops.sum(present, axis, keepdim).astype(total.dtype), x)


def _variance(x: Tensor, axis: Axes, correction: float, keepdim: bool) -> Tensor:
    deviation = x - _ops.mean(x, axis, True)
    squares = _ops.sum(_ops.square(_ops.abs(deviation) if is_complex(x.dtype) else deviation), axis, keepdim)
    count = math.prod(dims_of(x)) // _ops.maximum(math.prod(dims_of(squares)), 1)
    return squares / _ops.maximum(count - correction, 0)


@tensor_method
@aliases(x="input", axis="dim")
def var(
    x: Tensor,
    axis: Axes = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
    out: Tensor | None = None,
) -> Tensor:
    """The sum of squared deviations over ``count - correction``. ``unbiased=False`` is ``correction=0``."""
    if unbiased is not None:
        if correction != 1:
            raise ValueError(f"var: give unbiased or correction, but not both; got {unbiased} and {correction}.")
        correction = 1 if unbiased else 0
    return write_out(narrowed(_variance(widened(x), axis, correction, keepdim), x), out)


@tensor_method
def std(x: Tensor, axis: Axes = None, unbiased: bool = True, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The square root of ``var``."""
    return narrowed(_ops.sqrt(_variance(widened(x), axis, 1 if unbiased else 0, keepdim)), x)

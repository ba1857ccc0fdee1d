"""Functions that combine the elements along some axes. No axis, or an empty list, means all of them."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from typing import TypeAlias

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DTypeLike, as_dtype, int32, int64
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._twins import update
from sampan.tensor.methods import tensor_method

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumsum",
    "cumsum_",
    "logsumexp",
    "max",
    "min",
    "nansum",
    "prod",
    "sum",
]

Axes: TypeAlias = "int | Sequence[int] | Tensor | None"


def as_given(x: Tensor, dtype: DTypeLike | None) -> Tensor:
    """``x`` in the dtype that the caller asked for, if any."""
    return x if dtype is None else x.astype(dtype)


@tensor_method
@aliases(x="input", axis="dim")
def sum(
    x: Tensor,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The sum over ``axis``, or over everything. Without a ``dtype``, bool and int32 are summed as int64."""
    if isinstance(dtype, bool):  # the call was sum(x, axis, keepdim)
        dtype, keepdim = None, dtype
    return write_out(as_given(_ops.sum(as_given(x, dtype), axis, keepdim), dtype), out)


@tensor_method
def nansum(
    x: Tensor, axis: Axes = None, dtype: DTypeLike | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """``sum``, with each NaN taken as zero."""
    return sum(_ops.where(_ops.isnan(x), False, x), axis, dtype, keepdim)


@tensor_method
def count_nonzero(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """How many elements are not zero."""
    return _ops.sum(x.astype("bool"), axis, keepdim)


@tensor_method
@aliases(x="input", axis="dim")
def prod(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The product over ``axis``, or over everything."""
    return write_out(_ops.prod(as_given(x, dtype), axis, keepdim), out)


@tensor_method
def max(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The greatest element along ``axis``; NaN if there is one. Ties share the gradient evenly."""
    return _ops.max(x, axis, keepdim)


@tensor_method
@aliases(x="input", axis="dim")
def amax(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The same as ``max``."""
    return write_out(_ops.max(x, axis, keepdim), out)


@tensor_method
def min(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The least element along ``axis``; NaN if there is one. Ties share the gradient evenly."""
    return _ops.min(x, axis, keepdim)


@tensor_method
@aliases(x="input", axis="dim")
def amin(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The same as ``min``."""
    return write_out(_ops.min(x, axis, keepdim), out)


@tensor_method
@aliases(x="input", axis="dim")
def all(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether every element along ``axis`` is nonzero."""
    return write_out(_ops.all(x, axis, keepdim), out)


@tensor_method
@aliases(x="input", axis="dim")
def any(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether some element along ``axis`` is nonzero."""
    return write_out(_ops.any(x, axis, keepdim), out)


def _position(
    find: Callable[[Tensor, int, bool], Tensor], x: Tensor, axis: int | None, keepdim: bool, dtype: DTypeLike | None
) -> Tensor:
    if dtype is None or as_dtype(dtype) not in (int32, int64):
        raise ValueError(f"{find.__name__}: dtype must be int32 or int64, but got {dtype}.")
    if axis is not None:
        return find(x, axis, keepdim).astype(dtype)
    position = find(_ops.reshape(x, [-1]), 0, False).astype(dtype)
    return _ops.reshape(position, [1] * x.ndim) if keepdim else position


@tensor_method
@aliases(x="input", axis="dim")
def argmax(
    x: Tensor, axis: int | None = None, keepdim: bool = False, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """The index of the first greatest element, or of the first NaN. Without ``axis``, ``x`` is flattened."""
    return _position(_ops.argmax, x, axis, keepdim, dtype)


@tensor_method
@aliases(x="input", axis="dim")
def argmin(
    x: Tensor, axis: int | None = None, keepdim: bool = False, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """The index of the first least element, or of the first NaN. Without ``axis``, ``x`` is flattened."""
    return _position(_ops.argmin, x, axis, keepdim, dtype)


@tensor_method
@aliases(x="input", axis="dim")
def cumsum(
    x: Tensor,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Running totals along ``axis``; without it, ``x`` is flattened. Integers are summed as int64 by default."""
    if axis is None:
        x, axis = _ops.reshape(x, [-1]), 0
    return write_out(as_given(_ops.cumsum(as_given(x, dtype), axis), dtype), out)


@tensor_method
def cumsum_(x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """``cumsum``, written into ``x``, which is returned."""
    totals = cumsum(x, axis, dtype)
    if axis is None:
        _ops.reshape_(x, [-1])
    return update(x, lambda _: totals)


@tensor_method
@aliases(x="input", axis="dim")
def logsumexp(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """``log(sum(exp(x)))`` over ``axis``, without overflow on the way."""
    wide = widened(x)
    if builtins.any(isinstance(size, int) and size == 0 for size in x._dims):
        return write_out(narrowed(_ops.log(_ops.sum(wide, axis, keepdim)), x), out)
    peak = _ops.max(_ops.detach(wide), axis, True)
    shift = _ops.where(_ops.isfinite(peak), peak, 0)
    result = _ops.log(_ops.sum(_ops.exp(wide - shift), axis, keepdim))
    return write_out(narrowed(result + _ops.reshape(shift, result._dims), x), out)

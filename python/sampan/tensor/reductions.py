"""Functions that combine the elements along some axes. No axis, or an empty list, means all of them."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DTypeLike, bool_, int32, int64
from sampan.tensor._call_forms import takes_out
from sampan.tensor._precision import as_given, narrowed, widened
from sampan.tensor._sizes import as_list, axis_position, index_dtype, may_be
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
    "reduce_as",
    "sum",
]

Axes: TypeAlias = "int | Sequence[int] | Tensor | None"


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
def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    """Sum over the axes along which ``target`` would be broadcast to ``x``, giving the shape of ``target``."""
    return _ops.sum_to(x.astype(int64) if x.dtype in (bool_, int32) else x, dims_of(target))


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
    dtype = index_dtype(find.__name__, dtype)
    if axis is not None:
        return find(x, axis, keepdim).astype(dtype)
    position = find(_ops.reshape(x, [-1]), 0, False).astype(dtype)
    return _ops.reshape(position, [1] * x.ndim) if keepdim else position


@tensor_method
@aliases(x="input", axis="dim")
@takes_out
def argmax(
    x: Tensor, axis: int | None = None, keepdim: bool = False, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """The index of the first greatest element, or of the first NaN. Without ``axis``, ``x`` is flattened."""
    return _position(_ops.argmax, x, axis, keepdim, dtype)


@tensor_method
@aliases(x="input", axis="dim")
@takes_out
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
    totals = cumsum(x, axis, x.dtype if dtype is None and x.dtype != bool_ else dtype)
    if axis is None:
        _ops.reshape_(x, [-1])
    return update(x, lambda _: totals)


def _greatest_or_lowest(x: Tensor, axis: Axes) -> Tensor:
    """``max`` with ``keepdim``, but minus infinity where there is no element."""
    named = [] if axis is None else [axis_position("logsumexp", item, x.ndim or 1) for item in as_list(axis)]
    paddings = []
    for place, size in enumerate(dims_of(x)):
        paddings += [0, 1 if (place in named or not named) and may_be(size, 0) else 0]
    return _ops.max(_ops.pad(x, paddings, -math.inf) if builtins.any(paddings) else x, axis, True)


@tensor_method
@aliases(x="input", axis="dim")
def logsumexp(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """``log(sum(exp(x)))`` over ``axis``, without overflow on the way."""
    wide = widened(x)
    peak = _greatest_or_lowest(_ops.detach(wide), axis)
    shift = _ops.where(_ops.isfinite(peak), peak, 0)
    result = _ops.log(_ops.sum(_ops.exp(wide - shift), axis, keepdim))
    return write_out(narrowed(result + _ops.reshape(shift, dims_of(result)), x), out)

"""Values at given ranks. No axis means all of them, and where there is no element to choose the result is NaN."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import float64, int64, is_floating
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._size_checks import rule_out
from sampan.tensor._sizes import Size, as_list, axis_position, is_exactly
from sampan.tensor.conversion import to_tensor
from sampan.tensor.methods import tensor_method
from sampan.tensor.reductions import Axes

__all__ = ["median", "nanmedian", "nanquantile", "quantile"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_INTERPOLATIONS = ("linear", "lower", "higher", "midpoint", "nearest")


class _SortedRows:
    """The elements that go into each result, in order along a last axis."""

    def __init__(self, function: str, x: Tensor, axis: Axes, keepdim: bool) -> None:
        named = [] if axis is None else [axis_position(function, item, max(x.ndim, 1)) for item in as_list(axis)]
        if len(set(named)) < len(named):
            raise ValueError(f"{function}: an axis is named twice in {axis}.")
        sizes = dims_of(x)
        reduced = [place for place in range(x.ndim) if place in named or not named]
        kept = [place for place in range(x.ndim) if place not in reduced]
        self.length: Size = math.prod(sizes[place] for place in reduced)
        self.result_shape = [1 if i in reduced else size for i, size in enumerate(sizes) if keepdim or i in kept]
        self.rows = _ops.reshape(_ops.transpose(x, kept + reduced), [*(sizes[place] for place in kept), self.length])
        self.numbers = _ops.sum(~_ops.isnan(self.rows), [-1], True)  # the NaNs are sorted after them
        self._values, self._order = _ops.sort(self.rows, -1)

    @staticmethod
    def _take(rows: Tensor, ranks: Tensor, missing: float) -> Tensor:
        """A rank one beyond either end gives ``missing``."""
        return _ops.take_along_axis(_ops.pad(rows, [0] * (2 * rows.ndim - 1) + [1], missing), ranks, -1)

    def values_at(self, ranks: Tensor) -> Tensor:
        return self._take(self._values, ranks, math.nan if is_floating(self.rows.dtype) else 0)

    def indices_at(self, ranks: Tensor) -> Tensor:
        return self._take(self._order, ranks, -1)

    def shared_among_ties(self, value: Tensor) -> Tensor:
        """``value``, with its gradient going evenly to all elements that equal it."""
        if self.rows.stop_gradient or not is_floating(self.rows.dtype):
            return value
        ties = _ops.where(self.rows == value, self.rows, -math.inf)
        ties = _ops.pad(ties, [0] * (2 * ties.ndim - 1) + [1], -math.inf)
        return _ops.where(_ops.isnan(value), value, _ops.max(ties, [-1], True))


def _median(function: str, x: Tensor, axis: Axes, keepdim: bool, mode: str) -> Any:
    if mode not in ("avg", "min"):
        raise ValueError(f"{function}: mode must be 'avg' or 'min', but is {mode!r}.")
    rows = _SortedRows(function, x, axis, keepdim)
    low, high = (rows.numbers - 1) // 2, rows.numbers // 2
    if function == "median":
        low, high = (_ops.where(rows.numbers < rows.length, rows.numbers, rank) for rank in (low, high))
    value = rows.shared_among_ties(rows.values_at(low))
    if mode == "avg":
        other = rows.shared_among_ties(rows.values_at(high))
        value = (value.astype(float64) * 0.5 + other.astype(float64) * 0.5).astype(x.dtype)
    value = _ops.reshape(value, rows.result_shape)
    if mode == "avg" or axis is None or isinstance(axis, Sequence):
        return value
    return value, _ops.reshape(rows.indices_at(low), rows.result_shape)


def _lower_under_aliases(function: _Function) -> _Function:
    """A call with PyTorch's keywords gets PyTorch's median."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if len(args) < 4 and kwargs.keys() & {"input", "dim"}:
            kwargs.setdefault("mode", "min")
        return function(*args, **kwargs)

    return cast(_Function, wrapper)


@tensor_method
@_lower_under_aliases
@aliases(x="input", axis="dim")
def median(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
    *,
    out: Tensor | tuple[Tensor, Tensor] | None = None,
) -> Any:
    """The middle value along ``axis``, or NaN if there is a NaN.

    Of two middle values, "avg" gives the mean, in float32 unless ``x`` is float64. "min" gives the lower, and with an
    ``axis`` also its index; it is the default in a call that spells ``input`` or ``dim``.
    """
    if isinstance(axis, Sequence):
        raise ValueError(f"median: axis must be one integer or None, but is {axis}.")
    result = _median("median", widened(x) if mode == "avg" else x, axis, keepdim, mode)
    if isinstance(result, tuple):
        return result if out is None else tuple(map(write_out, result, out))
    return write_out(result, cast("Tensor | None", out))


@tensor_method
@aliases(x="input", axis="dim")
def nanmedian(x: Tensor, axis: Axes = None, keepdim: bool = False, mode: str = "avg", name: str | None = None) -> Any:
    """``median`` of the elements that are not NaN, in the dtype of ``x``. Where there is none, the index is -1."""
    return _median("nanmedian", x, axis, keepdim, mode)


def _fractions(function: str, q: float | Sequence[float] | Tensor) -> Tensor:
    fractions = q.astype(float64) if isinstance(q, Tensor) else to_tensor(q, float64)
    if fractions.ndim > 1 or any(is_exactly(size, 0) for size in dims_of(fractions)):
        raise ValueError(f"{function}: q must be a number or a list of some, but its shape is {list(fractions.shape)}.")
    return _ops.require(fractions, (fractions >= 0) & (fractions <= 1), f"{function} needs a q in [0, 1]")


def _quantile(
    function: str, x: Tensor, q: float | Sequence[float] | Tensor, axis: Axes, keepdim: bool, interpolation: str
) -> Tensor:
    if interpolation not in _INTERPOLATIONS:
        raise ValueError(f"{function}: interpolation must be one of {_INTERPOLATIONS}, but is {interpolation!r}.")
    fractions = _fractions(function, q)
    rows = _SortedRows(function, widened(x), axis, keepdim)
    rank = (rows.numbers - 1).astype(float64) * _ops.flatten(fractions, 0, -1)
    if function == "quantile":
        rank = _ops.where(rows.numbers < rows.length, rows.numbers.astype(float64), rank)
    if interpolation in ("linear", "midpoint"):
        low, high = (rows.values_at(side(rank).astype(int64)) for side in (_ops.floor, _ops.ceil))
        weight = (rank - _ops.floor(rank)).astype(low.dtype) if interpolation == "linear" else 0.5
        values = _ops.where(_ops.isinf(low) | _ops.isinf(high), low + high, _ops.lerp(low, high, weight))
    else:
        rounded = {"lower": _ops.floor, "higher": _ops.ceil, "nearest": _ops.round}[interpolation]
        values = rows.values_at(rounded(rank).astype(int64))
    values = _ops.transpose(values, [-1, *range(values.ndim - 1)])
    if fractions.ndim:
        rule_out(dims_of(fractions)[0] == 1, "{}: a q of one element adds no axis to the result.", function)
    leading = [size for size in dims_of(fractions) if not is_exactly(size, 1)]
    return narrowed(_ops.reshape(values, leading + rows.result_shape).contiguous(), x)


@tensor_method
@aliases(x="input", axis="dim")
def quantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The value below which the fraction ``q`` of the elements lie, or NaN if there is a NaN.

    Several ``q`` give a first axis. Between two elements, ``interpolation`` is "linear", "lower", "higher", "midpoint"
    or "nearest".
    """
    return write_out(_quantile("quantile", x, q, axis, keepdim, interpolation), out)


@tensor_method
@aliases(x="input", axis="dim")
def nanquantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> Tensor:
    """``quantile`` of the elements that are not NaN."""
    return _quantile("nanquantile", x, q, axis, keepdim, interpolation)

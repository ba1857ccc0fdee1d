"""Running results and differences along an axis. Where ``axis`` may be None, that flattens the input."""

from __future__ import annotations

import functools

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DTypeLike, bool_, is_floating
from sampan.tensor._precision import as_given
from sampan.tensor._sizes import axis_position, index_dtype, is_exactly, sliced
from sampan.tensor._twins import update
from sampan.tensor.methods import tensor_method

__all__ = ["cummax", "cummin", "cumprod", "cumprod_", "cumulative_trapezoid", "diff", "logcumsumexp", "trapezoid"]


def _along(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    return (_ops.flatten(x, 0, -1), 0) if axis is None else (x, axis)


@tensor_method
@aliases(x="input", dim="axis")
def cumprod(
    x: Tensor,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Running products along ``dim``."""
    return write_out(_ops.cumprod(*_along(as_given(x, dtype), dim)), out)


@tensor_method
def cumprod_(x: Tensor, dim: int | None = None, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """``cumprod``, written into ``x``, which is returned."""
    if dim is None:
        _ops.reshape_(x, [-1])
    return update(x, functools.partial(cumprod, dim=dim, dtype=dtype))


@tensor_method
@aliases(x="input", axis="dim")
def logcumsumexp(x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """``log(cumsum(exp(x)))``, without overflow on the way."""
    return _ops.logcumsumexp(*_along(as_given(x, dtype), axis))


def _running_extreme(function: str, x: Tensor, axis: int | None, dtype: DTypeLike) -> tuple[Tensor, Tensor]:
    x, axis = _along(x, axis)
    axis = axis_position(function, axis, max(x.ndim, 1), IndexError)
    positions = _ops.running_extreme_position(x, axis, function == "cummax")
    return _ops.take_along_axis(x, positions, axis), positions.astype(index_dtype(function, dtype))


@tensor_method
@aliases(x="input", axis="dim")
def cummax(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The greatest element so far, and its index in ``dtype``. Of equal elements the last counts, and a NaN stays."""
    return _running_extreme("cummax", x, axis, dtype)


@tensor_method
@aliases(x="input", axis="dim")
def cummin(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The least element so far, and its index in ``dtype``. Of equal elements the last counts, and a NaN stays."""
    return _running_extreme("cummin", x, axis, dtype)


def _neighbours(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    return sliced(x, axis, 1, None), sliced(x, axis, 0, -1)


@tensor_method
@aliases(x="input", axis="dim")
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``x[i + 1] - x[i]`` along ``axis``, taken ``n`` times, after joining ``prepend`` and ``append`` to the ends."""
    if n < 1:
        raise ValueError(f"diff: n must be at least 1, but is {n}.")
    axis = axis_position("diff", axis, x.ndim)
    if prepend is not None or append is not None:
        x = _ops.concat([part for part in (prepend, x, append) if part is not None], axis)
    subtract = _ops.logical_xor if x.dtype == bool_ else _ops.subtract
    for _ in range(n):
        x = subtract(*_neighbours(x, axis))
        if is_exactly(dims_of(x)[axis], 0):
            break
    return write_out(x, out)


def _trapezoids(function: str, y: Tensor, x: Tensor | None, dx: float | Tensor | None, axis: int) -> Tensor:
    if not all(is_floating(item.dtype) for item in (y, x) if item is not None):
        raise TypeError(f"{function}: y and x must be floating, but are {y.dtype} and {getattr(x, 'dtype', None)}.")
    if x is not None and dx is not None:
        raise ValueError(f"{function}: give x or dx, but not both.")
    if isinstance(dx, Tensor) and dx.ndim > 1:
        raise ValueError(f"{function}: dx must be a number, but its shape is {list(dx.shape)}.")
    from_end = axis_position(function, axis, y.ndim) - y.ndim
    widths = 1.0 if dx is None else dx
    if x is not None:
        widths = diff(_ops.unsqueeze(x, list(range(1, -from_end))) if x.ndim == 1 else x, axis=from_end)
    return _ops.add(*_neighbours(y, from_end)) * widths * 0.5


@tensor_method
def trapezoid(
    y: Tensor, x: Tensor | None = None, dx: float | None = None, axis: int = -1, name: str | None = None
) -> Tensor:
    """The integral of ``y`` along ``axis`` by the trapezoid rule, at the points ``x``, or ``dx`` (default 1) apart."""
    return _ops.sum(_trapezoids("trapezoid", y, x, dx, axis), axis)


@tensor_method
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, dx: float | None = None, axis: int = -1, name: str | None = None
) -> Tensor:
    """``trapezoid`` from the first point to each later one."""
    return _ops.cumsum(_trapezoids("cumulative_trapezoid", y, x, dx, axis), axis)

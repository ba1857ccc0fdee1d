"""Norms and distances."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DTypeLike
from sampan.tensor._matrices import as_column, as_row, check_matrix, check_square
from sampan.tensor._precision import as_given, narrowed, widened
from sampan.tensor._size_checks import check_sizes, same_size
from sampan.tensor._sizes import as_list, axis_position, is_exactly
from sampan.tensor._solvers import inverse
from sampan.tensor.methods import tensor_method

__all__ = ["cdist", "cond", "dist", "matrix_norm", "norm", "vector_norm"]

_MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)
_DISTANCE_MODES = ("use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist")
_MOST_POINTS_WITHOUT_PRODUCT = 25


def _power(x: Tensor, exponent: float) -> Tensor:
    """``x ** exponent`` of a tensor that is not negative, with no gradient at zero."""
    zero = x == 0
    safe = _ops.where(zero, 1, x)
    return _ops.where(zero, 0 if exponent > 0 else math.inf, _ops.sqrt(safe) if exponent == 0.5 else safe**exponent)


def _extreme(x: Tensor, largest: bool, axes: list[int], keepdim: bool) -> Tensor:
    """The maximum or minimum, or zero where there are no elements."""
    if any(is_exactly(dims_of(x)[axis], 0) for axis in axes or range(x.ndim)):
        return _ops.sum(x, axes, keepdim)
    return (_ops.max if largest else _ops.min)(x, axes, keepdim)


def _p_norm(x: Tensor, p: float, axes: list[int], keepdim: bool) -> Tensor:
    if p == 2 and not dtypes.is_complex(x.dtype):
        return _power(_ops.sum(_ops.square(x), axes, keepdim), 0.5)
    magnitudes = _ops.abs(x)
    if math.isinf(p):
        return _extreme(magnitudes, p > 0, axes, keepdim)
    if p in (0, 1):
        return _ops.sum(magnitudes if p == 1 else _ops.sign(magnitudes), axes, keepdim)
    return _power(_ops.sum(magnitudes**p if p > 1 else _power(magnitudes, p), axes, keepdim), 1 / p)


@aliases(p="ord", axis="dim")
def vector_norm(
    x: Tensor,
    p: float = 2.0,
    axis: int | Sequence[int] | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """``sum(abs(x) ** p) ** (1 / p)`` over ``axis``, or over all. The gradient at a zero vector is zero.

    ``p=0`` counts what is not zero, and an infinite ``p`` gives the largest or smallest magnitude.
    """
    if not isinstance(p, numbers.Real):
        raise ValueError(f"vector_norm: p must be a number, but is {p!r}.")
    x = as_given(x, dtype)
    axes = [] if axis is None else [axis_position("vector_norm", item, max(x.ndim, 1)) for item in as_list(axis)]
    return write_out(narrowed(_p_norm(widened(x), float(p), axes if x.ndim else [], keepdim), x), out)


def matrix_norm(
    x: Tensor,
    p: float | str = "fro",
    axis: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The norm of the matrices whose rows and columns are the two of ``axis``.

    ``p`` is ``"fro"``; ``"nuc"``, the sum of the singular values; 2, the largest of them; 1, the largest sum of
    magnitudes in a column; or ``inf``, in a row. A negative ``p`` takes the smallest.
    """
    if p not in _MATRIX_ORDERS:
        raise ValueError(f"matrix_norm: p must be one of {_MATRIX_ORDERS}, but is {p!r}.")
    axes = [axis_position("matrix_norm", item, x.ndim) for item in as_list(axis)]
    if len(axes) != 2 or axes[0] == axes[1]:
        raise ValueError(f"matrix_norm: axis must name two different axes, but is {axis} for shape {list(x.shape)}.")
    if p == "fro":
        return vector_norm(x, 2, axes, keepdim)
    matrices = _ops.transpose(widened(x), [*(i for i in range(x.ndim) if i not in axes), *axes])
    if isinstance(p, str):
        result = _ops.sum(_ops.svdvals(matrices), [-1])
    elif abs(p) == 2:
        result = _extreme(_ops.svdvals(matrices), p > 0, [-1], False)
    else:
        result = _extreme(_ops.sum(_ops.abs(matrices), [-2 if abs(p) == 1 else -1]), p > 0, [-1], False)
    return narrowed(_ops.unsqueeze(result, axes) if keepdim else result, x)


@tensor_method
@aliases(x=("input", "A"), p="ord", axis="dim")
def norm(
    x: Tensor,
    p: float | str | None = None,
    axis: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """``matrix_norm`` if ``axis`` names two axes, and otherwise ``vector_norm``. By default, the root of the squares.

    >>> norm(sampan.to_tensor([[3.0, 4.0]]), axis=1).tolist()
    [5.0]
    """
    x = as_given(x, dtype)
    p = "fro" if p is None else p
    if axis is not None and len(as_list(axis)) == 2:
        return write_out(matrix_norm(x, p, as_list(axis), keepdim), out)
    if not isinstance(p, str) or p == "fro":
        return vector_norm(x, 2 if isinstance(p, str) else p, axis, keepdim, out=out)
    return write_out(matrix_norm(x, p, as_list(range(x.ndim) if axis is None else axis), keepdim), out)


@tensor_method
def cond(x: Tensor, p: float | str | None = None, name: str | None = None) -> Tensor:
    """The condition number: a matrix's ``matrix_norm`` times its inverse's. For ``p`` of 2 or -2 it may be oblong."""
    if p is None or p in (2, -2):
        values = _ops.svdvals(x)
        if is_exactly(dims_of(values)[-1], 0):
            return _ops.sum(values, [-1])
        largest, smallest = values[..., 0], values[..., -1]
        return smallest / largest if p == -2 else largest / smallest
    check_square("cond", x)
    return matrix_norm(x, p) * matrix_norm(inverse(x), p)


@tensor_method
def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    """The ``vector_norm`` of ``x - y``."""
    return vector_norm(x - y, p)


@tensor_method
def cdist(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Tensor:
    """The distance of each pair of rows: ``[..., P, M]`` and ``[..., R, M]`` give ``[..., P, R]``.

    For ``p=2`` and more than 25 rows, or a count that a graph does not know, it uses a matrix product. That is much
    faster, but less exact for close points; ``compute_mode`` can demand or forbid it.
    """
    if compute_mode not in _DISTANCE_MODES:
        raise ValueError(f"cdist: compute_mode must be one of {_DISTANCE_MODES}, but is {compute_mode!r}.")
    check_matrix("cdist", x, AssertionError)
    check_matrix("cdist", y, AssertionError)
    check_sizes(
        p >= 0 and same_size(dims_of(x)[-1], dims_of(y)[-1]),
        "cdist: needs rows of one length and p >= 0, but got shapes {} and {}, p={}.",
        dims_of(x),
        dims_of(y),
        p,
        error=AssertionError,
    )
    many = any(isinstance(n, Tensor) or n > _MOST_POINTS_WITHOUT_PRODUCT for n in (dims_of(x)[-2], dims_of(y)[-2]))
    if p != 2 or compute_mode == _DISTANCE_MODES[2] or (compute_mode == _DISTANCE_MODES[0] and not many):
        return vector_norm(_ops.unsqueeze(x, [x.ndim - 1]) - _ops.unsqueeze(y, [y.ndim - 2]), p, -1)
    a, b = widened(x), widened(y)
    lengths = as_column(_ops.sum(a * a, [-1])) + as_row(_ops.sum(b * b, [-1]))
    return narrowed(_power(_ops.relu(lengths - _ops.matmul(a * 2, b, False, True)), 0.5), x)

"""Products of whole tensors other than the plain matrix product, and of sets."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.tensor._patterns import meshgrid
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._sizes import Size, as_list, axis_position, is_exactly
from sampan.tensor._twins import twin_of
from sampan.tensor.conversion import to_tensor
from sampan.tensor.einsum import contract
from sampan.tensor.linalg import add_to_product, bmm, outer
from sampan.tensor.methods import tensor_method

__all__ = [
    "baddbmm",
    "baddbmm_",
    "cartesian_prod",
    "combinations",
    "ger",
    "kron",
    "renorm",
    "renorm_",
    "tensordot",
    "trace",
    "vander",
]

ger = outer


@tensor_method
@aliases(x="batch1", y="batch2")
def baddbmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """``beta * input + alpha * bmm(x, y)``. With ``beta=0``, NaNs in ``input`` do not reach the result."""
    return add_to_product("baddbmm", input, bmm(x, y), beta, alpha)


@tensor_method
@aliases(x="input", y="other")
def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The Kronecker product: a block ``x[i] * y`` in the place of each element of ``x``."""
    rank = max(x.ndim, y.ndim)
    outer_sizes, inner_sizes = ([1] * (rank - item.ndim) + dims_of(item) for item in (x, y))
    blocks = _ops.reshape(x, [part for size in outer_sizes for part in (size, 1)])
    elements = _ops.reshape(y, [part for size in inner_sizes for part in (1, size)])
    return _ops.reshape(blocks * elements, list(map(operator.mul, outer_sizes, inner_sizes)))


def _paired_axes(x: Tensor, y: Tensor, axes: Any) -> list[list[int]]:
    if not isinstance(axes, Sequence) and not getattr(axes, "ndim", 0):
        count = operator.index(axes)
        if not 0 <= count <= min(x.ndim, y.ndim):
            raise AssertionError(
                f"tensordot: {count} axes cannot be summed over in {list(x.shape)} and {list(y.shape)}."
            )
        return [list(range(x.ndim - count, x.ndim)), list(range(count))]
    items = as_list(axes)
    is_nested = bool(items) and (isinstance(items[0], Sequence) or getattr(items[0], "ndim", 0) > 0)
    first, second = (as_list(items[0]), as_list(items[1] if len(items) > 1 else [])) if is_nested else (items, [])
    # The shorter list goes on as the longer does.
    lists = [first + second[len(first) :], second + first[len(second) :]]
    paired = [[axis_position("tensordot", a, t.ndim) for a in part] for part, t in zip(lists, (x, y), strict=True)]
    if any(len(set(part)) < len(part) for part in paired):
        raise ValueError(f"tensordot: an axis is named twice in {paired}.")
    return paired


@tensor_method
@aliases(x="a", y="b", axes="dims")
def tensordot(x: Tensor, y: Tensor, axes: int | Sequence[Any] | Tensor = 2, name: str | None = None) -> Tensor:
    """Sum products over pairs of axes; the result has the other axes of ``x``, then those of ``y``.

    ``axes`` is a count, for the last axes of ``x`` and the first of ``y``; a list for both; or a list for each.
    """
    x_labels, y_labels = "".join(map(chr, range(x.ndim))), list(map(chr, range(x.ndim, x.ndim + y.ndim)))
    for x_axis, y_axis in zip(*_paired_axes(x, y, axes), strict=True):
        y_labels[y_axis] = x_labels[x_axis]
    both = x_labels + "".join(y_labels)
    output = "".join(label for label in both if both.count(label) == 1)
    return contract("tensordot", [x, y], [x_labels, both[x.ndim :]], output)


@tensor_method
@aliases(x="input")
def trace(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    """The sum of the elements that ``diagonal`` takes."""
    return _ops.sum(_ops.diagonal(x, offset, axis1, axis2), [-1]).astype(x.dtype)


def _check_vectors(function: str, vectors: Sequence[Tensor], error: type[Exception] = ValueError) -> None:
    if not vectors or any(vector.ndim != 1 for vector in vectors):
        raise error(f"{function} takes 1-D tensors, but got the shapes {[list(vector.shape) for vector in vectors]}.")


@tensor_method
def vander(x: Tensor, n: Size | None = None, increasing: bool = False, name: str | None = None) -> Tensor:
    """The matrix whose columns are the powers of ``x`` from ``n - 1`` down to 0, or upwards; square by default."""
    _check_vectors("vander", [x])
    columns = dims_of(x)[0] if n is None else n
    if isinstance(columns, int) and columns < 0:
        raise ValueError(f"vander: n cannot be negative, but is {n}.")
    is_first = _ops.arange(0, columns, 1, "int64") == 0
    powers = _ops.cumprod(_ops.where(is_first, 1, _ops.unsqueeze(x, [1])), 1)
    return powers if increasing else _ops.flip(powers, [1])


@tensor_method
@aliases(x="input", axis="dim", max_norm="maxnorm")
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Scale each slice along ``axis`` whose ``p``-norm exceeds ``max_norm`` down to that norm."""
    if p <= 0 or max_norm < 0:
        raise ValueError(f"renorm: p must be positive and max_norm not negative, but they are {p} and {max_norm}.")
    axis = axis_position("renorm", axis, x.ndim)
    wide = widened(x)
    magnitudes = _ops.abs(wide) if p == math.inf else _ops.abs(wide) ** p
    others = [other for other in range(x.ndim) if other != axis]
    if others and not any(is_exactly(size, 0) for size in dims_of(x)):
        magnitudes = (_ops.max if p == math.inf else _ops.sum)(magnitudes, others, True)
    power = 1.0 if p == math.inf else p
    too_long = magnitudes > max_norm**power
    factors = max_norm * _ops.where(too_long, magnitudes, 1) ** (-1 / power)
    return narrowed(wide * _ops.where(too_long, factors, 1), x)


def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A row for each way to take one element from each vector, as ``itertools.product`` orders them."""
    _check_vectors("cartesian_prod", x)
    columns = [_ops.flatten(grid, 0, -1) for grid in meshgrid(x)]
    return columns[0] if len(columns) == 1 else _ops.stack(columns, 1)


@tensor_method
def combinations(x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None) -> Tensor:
    """A row for each choice of ``r`` elements, as ``itertools.combinations`` orders them."""
    _check_vectors("combinations", [x], TypeError)
    if r < 0:
        raise ValueError(f"combinations: r cannot be negative, but is {r}.")
    if r == 0:
        return _ops.full([0], 0, x.dtype)
    size = len(x)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    count = math.comb(size + (r - 1) * bool(with_replacement), r)
    positions = np.fromiter(itertools.chain.from_iterable(choose(range(size), r) if count else ()), np.int64, count * r)
    return _ops.index_get(x, [to_tensor(positions.reshape(count, r))], 0)


baddbmm_ = twin_of(baddbmm)
renorm_ = twin_of(renorm)

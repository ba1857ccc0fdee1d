"""Sorting, and finding the elements that are largest or not zero. A NaN is larger than any number."""

from __future__ import annotations

from typing import NamedTuple

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases, write_out
from sampan.tensor._sizes import Size
from sampan.tensor.methods import tensor_method

__all__ = ["argsort", "nonzero", "sort", "topk"]


class _TopK(NamedTuple):
    values: Tensor
    indices: Tensor


@tensor_method
def sort(x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None) -> Tensor:
    """The elements in order along ``axis``. The sort is always stable."""
    return _ops.sort(x, axis, descending)[0]


@tensor_method
@aliases(x="input", axis="dim")
def argsort(
    x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None
) -> Tensor:
    """The int64 positions that would sort ``x`` along ``axis``. Equal elements always keep their order."""
    return _ops.sort(x, axis, descending)[1]


@tensor_method
@aliases(x="input", axis="dim")
def topk(
    x: Tensor,
    k: Size,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> _TopK:
    """The ``k`` largest or smallest ``values`` along ``axis``, the last by default, and their ``indices``.

    They are always sorted, and of equal elements the earlier comes first.
    """
    results = _ops.topk(x, k, -1 if axis is None else axis, largest)
    return _TopK(*(results if out is None else map(write_out, results, out)))


@tensor_method
@aliases(x="input")
def nonzero(x: Tensor, as_tuple: bool = False, *, out: Tensor | None = None) -> Tensor | tuple[Tensor, ...]:
    """The coordinates of the elements that are not zero: a row each, or with ``as_tuple`` a tensor for each axis."""
    points = write_out(_ops.nonzero(x), out)
    return tuple(_ops.select(points, 1, axis) for axis in range(x.ndim)) if as_tuple else points

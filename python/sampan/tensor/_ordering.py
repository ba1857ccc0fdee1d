"""Sorting, and finding the elements that are largest or not zero. A NaN is larger than any number."""

from __future__ import annotations

from typing import NamedTuple

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases, write_out
from sampan.tensor._sizes import Size, axis_position
from sampan.tensor.methods import tensor_method

__all__ = ["argsort", "argwhere", "bucketize", "kthvalue", "mode", "msort", "nonzero", "searchsorted", "sort", "topk"]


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


@tensor_method
def argwhere(input: Tensor) -> Tensor:
    """The coordinates of the elements that are not zero, a row each."""
    return _ops.nonzero(input)


@tensor_method
def msort(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """``sort`` along the first axis."""
    return write_out(_ops.sort(input, 0, False)[0], out)


def _with_index(x: Tensor, index: Tensor, axis: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    value = _ops.take_along_axis(x, index, axis)
    return (value, index) if keepdim or not x.ndim else (_ops.squeeze(value, [axis]), _ops.squeeze(index, [axis]))


@tensor_method
@aliases(x="input", axis="dim")
def kthvalue(
    x: Tensor, k: Size, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The ``k``-th smallest element along ``axis``, the last by default, and its index. ``k`` counts from 1."""
    if not isinstance(k, Tensor) and k < 1:
        raise ValueError(f"(InvalidArgument) kthvalue: k must be at least 1, but is {k}.")
    axis = -1 if axis is None else axis
    order = _ops.topk(_ops.detach(x), k, axis, False)[1]
    last = _ops.assign(_ops.unsqueeze(_ops.select(order, axis, -1), [axis])) if x.ndim else order
    return _with_index(x, last, axis, keepdim)


@tensor_method
@aliases(x="input", axis="dim")
def mode(x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The most frequent element along ``axis``, the smallest if there are several, and the last index that has it."""
    axis = axis_position("mode", axis, max(x.ndim, 1))
    if x.ndim == 0:
        return _ops.assign(x), _ops.full([], 0, "int64")
    perm = list(range(x.ndim))
    perm[axis], perm[-1] = perm[-1], axis
    values, order = _ops.sort(_ops.transpose(_ops.detach(x), perm), -1, False)
    ends = _ops.searchsorted(values, values, True)
    longest = _ops.argmax(ends - _ops.searchsorted(values, values, False), -1, True)
    index = _ops.take_along_axis(order, _ops.take_along_axis(ends, longest, -1) - 1, -1)
    return _with_index(x, _ops.assign(_ops.transpose(index, perm)), axis, keepdim)


@aliases(values="input")
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    out: Tensor | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each of ``values`` would go in the ascending last axis of ``sorted_sequence``, which ``sorter`` may order.

    It goes before its equals, or with ``right`` or ``side="right"`` after them. A 1-D sequence serves all values.
    """
    if side not in (None, "left", "right") or (right and side == "left"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right' and agree with right={right}, but is {side!r}.")
    if sorter is not None:
        sorted_sequence = _ops.take_along_axis(sorted_sequence, sorter, -1)
    places = _ops.searchsorted(sorted_sequence, values, right or side == "right")
    return write_out(places.astype("int32") if out_int32 else places, out)


@tensor_method
@aliases(x="input", sorted_sequence="boundaries")
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The number of the bucket that each element falls in: ``searchsorted`` in 1-D boundaries."""
    if sorted_sequence.ndim != 1:
        raise ValueError(f"bucketize: sorted_sequence must be 1-D, but its shape is {list(sorted_sequence.shape)}.")
    return searchsorted(sorted_sequence, x, out_int32, right, out=out)

"""Reading and writing at positions that tensors give.

An index is int32 or int64; a negative one counts from the end, and one out of range raises. Where a place is
overwritten twice, the last value stays and alone gets the gradient.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DType, is_floating, is_integer
from sampan.tensor._call_forms import dim_before_index
from sampan.tensor._sizes import Size, Sizes, axis_position, is_exactly, may_be
from sampan.tensor.methods import tensor_method

__all__ = [
    "gather",
    "gather_nd",
    "index_add",
    "index_add_",
    "index_put",
    "index_put_",
    "index_sample",
    "index_select",
    "masked_fill",
    "masked_fill_",
    "masked_select",
    "put_along_axis",
    "scatter",
    "scatter_",
    "scatter_nd",
    "scatter_nd_add",
    "take_along_axis",
]

_REDUCTIONS = ("assign", "add", "mul", "multiply", "mean", "amin", "amax")


def _column_as_vector(index: Tensor) -> Tensor:
    is_column = isinstance(index, Tensor) and index.ndim == 2 and may_be(dims_of(index)[1], 1)
    return _ops.squeeze(index, [1], False) if is_column else index


def _axis_of_both(function: str, arr: Tensor, indices: Tensor, axis: int) -> int:
    if arr.ndim != indices.ndim:
        raise ValueError(
            f"{function}: arr and indices must have as many dimensions, but their shapes are {list(arr.shape)} and "
            f"{list(indices.shape)}."
        )
    return axis_position(function, axis, max(arr.ndim, 1), AssertionError)


@tensor_method
@aliases(arr="input", axis="dim")
def take_along_axis(
    arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True, *, out: Tensor | None = None
) -> Tensor:
    """For axis 1, ``result[i, j, k] = arr[i, indices[i, j, k], k]``.

    Along the other axes the two are broadcast together; without ``broadcast``, ``indices`` may be the smaller.
    """
    axis = _axis_of_both("take_along_axis", arr, indices, axis)
    if broadcast and arr.ndim > 1:
        arr, indices = _ops.broadcast_tensors([arr, indices], [axis])
    return write_out(_ops.take_along_axis(arr, indices, axis), out)


def _put_operands(
    arr: Tensor, indices: Tensor, values: Tensor | float, axis: int, reduce: str, broadcast: bool
) -> tuple[Tensor, Tensor | float, int]:
    if reduce not in _REDUCTIONS:
        raise ValueError(f"(InvalidArgument) put_along_axis: reduce must be one of {_REDUCTIONS}, but is {reduce!r}.")
    axis = _axis_of_both("put_along_axis", arr, indices, axis)
    if broadcast and arr.ndim > 1:
        indices = _ops.expand(indices, [-1 if place == axis else size for place, size in enumerate(dims_of(arr))])
    if not broadcast and isinstance(values, Tensor) and values.ndim == (rank := indices.ndim):
        values = _ops.strided_slice(values, list(range(rank)), [0] * rank, dims_of(indices), [1] * rank)
    return indices, values, axis


def _put(arr: Tensor, indices: Tensor, values: Tensor | float, axis: int, reduce: str, include_self: bool) -> Tensor:
    if reduce == "assign":
        return _ops.put_along_axis(arr, indices, values, axis, False)
    if reduce == "mean":
        total = _put(arr, indices, values, axis, "add", include_self)
        count = _put(_ops.full(dims_of(arr), 1, "int64"), indices, 1, axis, "add", include_self)
        return total // count.astype(arr.dtype) if is_integer(arr.dtype) else total / count.astype(arr.dtype)
    if not include_self:
        neutral: Tensor | float = 0 if reduce == "add" else 1
        if reduce in ("amin", "amax"):  # an integer has no infinity, and no gradient for a value counted twice to spoil
            neutral = (math.inf if reduce == "amin" else -math.inf) if is_floating(arr.dtype) else values
        arr = _ops.put_along_axis(arr, indices, neutral, axis, False)
    if reduce == "add":
        return _ops.put_along_axis(arr, indices, values, axis, True)
    values = _ops.expand(_ops.cast(values, arr.dtype), dims_of(indices))
    return _ops.reduce_along_axis(arr, indices, values, axis, "multiply" if reduce == "mul" else reduce)


@tensor_method
def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Tensor | float,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """A copy of ``arr`` with ``values`` at the places that ``take_along_axis`` would read.

    ``reduce`` is "assign", or combines all that reach a place, and with ``include_self`` what was there: "add",
    "multiply" (or "mul"), "mean", "amin" or "amax".
    """
    return _put(arr, *_put_operands(arr, indices, values, axis, reduce, broadcast), reduce, include_self)


@tensor_method
def put_along_axis_(
    arr: Tensor,
    indices: Tensor,
    values: Tensor | float,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """``put_along_axis`` in place."""
    operands = _put_operands(arr, indices, values, axis, reduce, broadcast)
    if reduce == "assign" or (reduce == "add" and include_self):
        return _ops.put_along_axis_(arr, *operands, reduce == "add")
    return _ops.assign_(arr, _put(arr.clone(), *operands, reduce, include_self))  # the gradient reads the old values


def _gather_elements(input: Tensor, dim: int, index: Tensor, out: Tensor | None = None) -> Tensor:
    return take_along_axis(input, index, dim, False, out=out)


@tensor_method
@dim_before_index(_gather_elements)
def gather(
    x: Tensor, index: Tensor, axis: Size | None = None, name: str | None = None, out: Tensor | None = None
) -> Tensor:
    """The slices along ``axis``, 0 by default, that a 1-D ``index`` names. A 0-D index drops the axis.

    Called as ``gather(input, dim, index)``, it is ``take_along_axis`` without broadcasting.
    """
    return write_out(_ops.gather(x, _column_as_vector(index), 0 if axis is None else axis), out)


def _select_along_dim(input: Tensor, dim: int, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    return index_select(input, index, dim, out=out)


@tensor_method
@dim_before_index(_select_along_dim)
@aliases(x="input", axis="dim")
def index_select(
    x: Tensor, index: Tensor, axis: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The slices along ``axis`` that a 1-D ``index`` names."""
    return write_out(_ops.index_select(x, _column_as_vector(index), axis), out)


@tensor_method
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """``result[i, j] = x[i, index[i, j]]``."""
    if x.ndim != 2:
        raise ValueError(f"index_sample: x must be 2-D, but its shape is {list(x.shape)}.")
    return take_along_axis(x, index, 1)


@tensor_method
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """The elements or slices of ``x`` whose leading coordinates lie along the last axis of ``index``."""
    return _ops.gather_nd(x, index)


def _scatter_operands(index: Tensor, updates: Tensor) -> tuple[Tensor, Tensor]:
    """Rows of ``updates`` beyond the length of ``index`` go unused."""
    index = _column_as_vector(index)
    if index.ndim == 1 and updates.ndim and not is_exactly(dims_of(index)[0], dims_of(updates)[0]):
        updates = _ops.strided_slice(updates, [0], [0], dims_of(index), [1])
    return index, updates


@aliases(src="value")
def _scatter_elements(
    input: Tensor, dim: int, index: Tensor, src: Tensor | float, reduce: str | None = None, out: Tensor | None = None
) -> Tensor:
    return write_out(put_along_axis(input, index, src, dim, reduce or "assign", broadcast=False), out)


@aliases(src="value")
def _scatter_elements_in_place(
    input: Tensor, dim: int, index: Tensor, src: Tensor | float, reduce: str | None = None
) -> Tensor:
    return put_along_axis_(input, index, src, dim, reduce or "assign", broadcast=False)


@tensor_method
@dim_before_index(_scatter_elements)
def scatter(
    x: Tensor,
    index: Tensor,
    updates: Tensor,
    overwrite: bool = True,
    name: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A copy of ``x`` with row ``index[i]`` set to ``updates[i]``, or without ``overwrite`` to the sum of its updates.

    Called as ``scatter(input, dim, index, src)``, it is ``put_along_axis`` without broadcasting.
    """
    return write_out(_ops.scatter(x, *_scatter_operands(index, updates), overwrite), out)


@tensor_method
@dim_before_index(_scatter_elements_in_place)
def scatter_(x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None) -> Tensor:
    """``scatter`` in place."""
    return _ops.scatter_(x, *_scatter_operands(index, updates), overwrite)


@tensor_method
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    """A copy of ``x`` with ``updates`` added at the places that ``gather_nd`` would read."""
    return _ops.scatter_nd_add(x, index, updates)


@tensor_method
def scatter_nd(index: Tensor, updates: Tensor, shape: Sizes, name: str | None = None) -> Tensor:
    """``scatter_nd_add`` into zeros of ``shape``."""
    return _ops.scatter_nd_add(_ops.full(shape, 0, updates.dtype), index, updates)


def _scaled(value: Tensor, alpha: float) -> Tensor:
    return value if alpha == 1 else value * alpha


def _add_along_dim(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1, out: Tensor | None = None
) -> Tensor:
    return index_add(input, index, dim, source, alpha, out=out)


def _add_along_dim_in_place(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    return index_add_(input, index, dim, source, alpha)


@tensor_method
@dim_before_index(_add_along_dim)
@aliases(x="input", axis="dim", value="source")
def index_add(
    x: Tensor,
    index: Tensor,
    axis: int,
    value: Tensor,
    alpha: float = 1,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """A copy of ``x`` with each slice of ``alpha * value`` along ``axis`` added to the one that ``index`` names."""
    return write_out(_ops.index_add(x, index, axis, _scaled(value, alpha)), out)


@tensor_method
@dim_before_index(_add_along_dim_in_place)
@aliases(x="input", axis="dim", value="source")
def index_add_(x: Tensor, index: Tensor, axis: int, value: Tensor, alpha: float = 1, name: str | None = None) -> Tensor:
    """``index_add`` in place."""
    return _ops.index_add_(x, index, axis, _scaled(value, alpha))


def _masks_as_positions(x: Tensor, indices: Sequence[Tensor]) -> list[Tensor]:
    positions: list[Tensor] = []
    for index in indices:
        if index.dtype != DType.BOOL:
            positions.append(index)
            continue
        coordinates = _ops.mask_indices(index, dims_of(x)[len(positions) : len(positions) + index.ndim])
        positions += [_ops.select(coordinates, 0, axis) for axis in range(index.ndim)]
    return positions


@tensor_method
def index_put(
    x: Tensor, indices: Sequence[Tensor], value: Tensor, accumulate: bool = False, name: str | None = None
) -> Tensor:
    """A copy of ``x`` after ``x[indices] = value``. With ``accumulate``, every value is added, repeats too."""
    return _ops.index_put(x, _masks_as_positions(x, indices), value, accumulate, 0)


@tensor_method
def index_put_(
    x: Tensor, indices: Sequence[Tensor], value: Tensor, accumulate: bool = False, name: str | None = None
) -> Tensor:
    """``index_put`` in place."""
    return _ops.index_put_(x, _masks_as_positions(x, indices), value, accumulate, 0)


@tensor_method
@aliases(x="input")
def masked_select(x: Tensor, mask: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The elements where ``mask`` is true, in one dimension. The two are broadcast together."""
    if mask.dtype != DType.BOOL:
        raise ValueError(f"(InvalidArgument) masked_select: mask must be bool, but is {mask.dtype}.")
    x, mask = (_ops.flatten(item, 0, -1) for item in _ops.broadcast_tensors([x, mask], []))
    return write_out(_ops.gather_nd(x, _ops.nonzero(mask)), out)


@tensor_method
def masked_fill(x: Tensor, mask: Tensor, value: Tensor | float, name: str | None = None) -> Tensor:
    """A copy of ``x`` with ``value``, cast to its dtype, where ``mask`` is true. All are broadcast together."""
    return _ops.where(mask.astype(DType.BOOL), _ops.cast(value, x.dtype), x)


@tensor_method
def masked_fill_(x: Tensor, mask: Tensor, value: Tensor | float, name: str | None = None) -> Tensor:
    """``masked_fill`` in place."""
    return _ops.assign_(x, masked_fill(x, mask, value))

"""Reductions over groups of rows."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.tensor._precision import value_range
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.tensor._sizes import Size


def index_vector(function: str, name: str, index: Tensor) -> Tensor:
    """A vector of integers, which may come as a column."""
    check_sizes(
        dtypes.is_integer(index.dtype) and (index.ndim == 1 or same_shape(dims_of(index)[1:], [1])),
        "{}: {} must be a vector of integers, but is {}{}.",
        function,
        name,
        index.dtype,
        dims_of(index),
    )
    return index if index.ndim == 1 else _ops.squeeze(index, [1])


def reduce_rows(rows: Tensor, groups: Tensor, count: Size, reduction: str) -> Tensor:
    """The "sum", "mean", "max" or "min" of the rows in each of ``count`` groups. An empty group gives zero."""
    shape = [count, *dims_of(rows)[1:]]
    if reduction == "sum":
        return _ops.index_sum(rows, [groups], 0, shape)
    other_axes = list(range(1, rows.ndim))
    sizes = _ops.unsqueeze(_ops.index_sum(1, [groups], 0, [count]), other_axes)
    if reduction == "mean":
        divide = _ops.truncate_divide if dtypes.is_integer(rows.dtype) else _ops.divide
        return divide(_ops.index_sum(rows, [groups], 0, shape), _ops.cast(_ops.maximum(sizes, 1), rows.dtype))
    start = _ops.full(shape, value_range(rows.dtype)[reduction == "min"], rows.dtype)
    places = _ops.expand(_ops.unsqueeze(groups, other_axes), dims_of(rows))
    return _ops.where(sizes > 0, _ops.reduce_along_axis(start, places, rows, 0, f"a{reduction}"), 0)


def _reduce_segments(reduction: str, data: Tensor, segment_ids: Tensor) -> Tensor:
    function = f"segment_{reduction}"
    ids = index_vector(function, "segment_ids", segment_ids)
    check_sizes(
        same_shape(dims_of(ids), dims_of(data)[:1]),
        "(InvalidArgument) {}: data of shape {} needs an id for each row, but got {}.",
        function,
        dims_of(data),
        dims_of(ids),
    )
    ids = _ops.require(ids, ids >= 0, f"{function}: an id cannot be negative")
    return reduce_rows(data, ids, _ops.max(_ops.pad(ids, [0, 1], -1)) + 1, reduction)


def segment_sum(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    """Row ``i`` of the result is the sum of the rows of ``data`` whose id is ``i``."""
    return _reduce_segments("sum", data, segment_ids)


def segment_mean(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    """Row ``i`` of the result is the mean of the rows of ``data`` whose id is ``i``, or zero if there are none."""
    return _reduce_segments("mean", data, segment_ids)


def segment_min(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    """Row ``i`` of the result is the minimum of the rows of ``data`` whose id is ``i``, or zero if there are none."""
    return _reduce_segments("min", data, segment_ids)


def segment_max(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    """Row ``i`` of the result is the maximum of the rows of ``data`` whose id is ``i``, or zero if there are none."""
    return _reduce_segments("max", data, segment_ids)

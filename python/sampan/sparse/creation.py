"""Sparse tensors from their parts."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.dtype import DTypeLike
from sampan.framework.place import PlaceLike
from sampan.sparse._coordinates import from_flat_keys
from sampan.sparse._tensor import SparseTensor
from sampan.tensor._size_checks import all_of, check_sizes, same_shape
from sampan.tensor._sizes import Size, as_list, may_be, part_count
from sampan.tensor.conversion import to_tensor


def _index(function: str, name: str, data: Any, rank: int) -> Tensor:
    index = data if isinstance(data, Tensor) else to_tensor(data)
    if not isinstance(data, Tensor) and index.size == 0:
        index = index.astype(dtypes.int64)
    if index.dtype not in (dtypes.int32, dtypes.int64):
        raise TypeError(f"{function}: {name} must be int32 or int64, but is {index.dtype}.")
    if index.ndim != rank:
        raise ValueError(f"{function}: {name} must be {rank}-D, but its shape is {list(index.shape)}.")
    return index


def _values(
    function: str, data: Any, count: Size, dtype: DTypeLike | None, place: PlaceLike | None, stop_gradient: bool
) -> Tensor:
    values = data if isinstance(data, Tensor) else to_tensor(data, dtype, place)
    values = values if place is None else values.to(place)
    check_sizes(
        same_shape(dims_of(values)[:1], [count]),
        "{}: there are {} entries, but values has the shape {}.",
        function,
        count,
        dims_of(values),
    )
    values = values if dtype is None else values.astype(dtype)
    if stop_gradient:
        return values.detach()
    if values.stop_gradient:
        values.stop_gradient = False
    return values


def _sizes(function: str, shape: Any) -> list[Size]:
    in_graph = _core.is_tracing()
    sizes = [size if in_graph and isinstance(size, Tensor) else operator.index(size) for size in as_list(shape)]
    check_sizes(
        all_of(*(size >= 0 for size in sizes)), "{}: no size can be negative, but shape is {}.", function, sizes
    )
    return sizes


def _extent(places: Tensor) -> int:
    return int(_ops.max(_ops.pad(places, [0, 1], -1))) + 1


def _within(function: str, places: Tensor, size: Size, axis: int) -> Tensor:
    places = places.astype(dtypes.int64)
    return _ops.require(
        places, (places >= 0) & (places < size), f"{function}: the indices must fit axis {axis} of the shape"
    )


def sparse_coo_tensor(
    indices: Any,
    values: Any,
    shape: Sequence[Size] | None = None,
    dtype: DTypeLike | None = None,
    place: PlaceLike | None = None,
    stop_gradient: bool = True,
) -> SparseTensor:
    """The tensor that has ``values[i]`` at ``indices[:, i]``. By default it is just large enough.

    Gradients reach ``values`` only with ``stop_gradient=False``.

    >>> sparse_coo_tensor([[0, 1], [2, 0]], [5, 7]).to_dense().tolist()
    [[0, 0, 5], [7, 0, 0]]
    """
    function = "sparse_coo_tensor"
    index = _index(function, "indices", indices, 2)
    stored = _values(function, values, dims_of(index)[1], dtype, place, stop_gradient)
    index = index if place is None else index.to(place)
    rows = [_ops.select(index, 0, axis) for axis in range(part_count(function, dims_of(index)[0]))]
    dims = [*map(_extent, rows), *dims_of(stored)[1:]] if shape is None else _sizes(function, shape)
    check_sizes(
        0 < len(rows) <= len(dims) and same_shape(dims[len(rows) :], dims_of(stored)[1:]),
        "{}: indices {} and values {} do not fit {}.",
        function,
        dims_of(index),
        dims_of(stored),
        dims,
    )
    coordinates = [_within(function, places, dims[axis], axis) for axis, places in enumerate(rows)]
    return SparseTensor(coordinates, stored, dims, _index_dtype=index.dtype)


def sparse_csr_tensor(
    crows: Any,
    cols: Any,
    values: Any,
    shape: Sequence[Size] | None = None,
    dtype: DTypeLike | None = None,
    place: PlaceLike | None = None,
    stop_gradient: bool = True,
) -> SparseTensor:
    """The matrix whose row ``i`` has the ``values`` and ``cols`` from ``crows[i]`` to ``crows[i + 1]``.

    For a batch, the three hold one matrix after another, and ``crows`` starts again from 0 for each.
    """
    function = "sparse_csr_tensor"
    starts, columns = _index(function, "crows", crows, 1), _index(function, "cols", cols, 1)
    stored = _values(function, values, dims_of(columns)[0], dtype, place, stop_gradient)
    starts, columns = (starts, columns) if place is None else (starts.to(place), columns.to(place))
    if shape is None:
        matrices = int(_ops.sum(starts[1:] < starts[:-1])) + 1
        shape = [matrices, len(starts) // matrices - 1, _extent(columns)][matrices == 1 :]
    dims = _sizes(function, shape)
    if (
        len(dims) not in (2, 3)
        or stored.ndim != 1
        or not may_be(dims_of(starts)[0], math.prod(dims[:-2]) * (dims[-2] + 1))
    ):
        raise ValueError(f"{function}: crows {list(starts.shape)} and values {list(stored.shape)} do not fit {dims}.")
    starts = _ops.reshape(starts, [*dims[:-2], dims[-2] + 1])
    counts = starts[..., 1:] - starts[..., :-1]
    valid = (counts >= 0) & (starts[..., :1] == 0) & (_ops.sum(counts) == dims_of(columns)[0])
    counts = _ops.flatten(_ops.require(counts, valid, f"{function}: crows must rise from 0 to the number of entries"))
    rows = _ops.reshape(_ops.repeat_indices(counts, dims_of(counts)[0]), dims_of(columns))
    coordinates = [*from_flat_keys(rows, dims[:-1]), _within(function, columns, dims[-1], len(dims) - 1)]
    return SparseTensor(coordinates, stored, dims, True, False, columns.dtype)

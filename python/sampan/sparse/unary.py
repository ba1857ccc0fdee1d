"""Functions of one sparse tensor. Those of elements map zero to zero, so they only visit what is stored."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.dtype import DTypeLike
from sampan.sparse._coordinates import flat_keys, from_flat_keys
from sampan.sparse._tensor import SparseTensor, checked
from sampan.tensor._matrices import as_column, positions
from sampan.tensor._size_checks import all_of, check_sizes
from sampan.tensor._sizes import Size, as_list, axis_position, is_exactly


def map_values(function: str, x: SparseTensor, operator: Callable[[Tensor], Tensor]) -> SparseTensor:
    """Repeated entries are added first, since the function is of their sum."""
    x = checked(function, x).coalesce()
    return x._with_values(operator(x.values()))


def _elementwise(function: str, operator: Callable[[Tensor], Tensor]) -> Callable[..., SparseTensor]:
    def apply(x: SparseTensor, name: str | None = None) -> SparseTensor:
        return map_values(function, x, operator)

    apply.__name__ = apply.__qualname__ = function
    apply.__doc__ = f"``{function}`` of each stored entry."
    return apply


sin = _elementwise("sin", _ops.sin)
tan = _elementwise("tan", _ops.tan)
asin = _elementwise("asin", _ops.asin)
atan = _elementwise("atan", _ops.atan)
sinh = _elementwise("sinh", _ops.sinh)
tanh = _elementwise("tanh", _ops.tanh)
asinh = _elementwise("asinh", _ops.asinh)
atanh = _elementwise("atanh", _ops.atanh)
sqrt = _elementwise("sqrt", _ops.sqrt)
square = _elementwise("square", _ops.square)
log1p = _elementwise("log1p", _ops.log1p)
expm1 = _elementwise("expm1", _ops.expm1)
abs = _elementwise("abs", _ops.abs)
neg = _elementwise("neg", _ops.negative)
isnan = _elementwise("isnan", _ops.isnan)
deg2rad = _elementwise("deg2rad", lambda values: values * (math.pi / 180))
rad2deg = _elementwise("rad2deg", lambda values: values * (180 / math.pi))


def pow(x: SparseTensor, factor: float, name: str | None = None) -> SparseTensor:
    """Each stored entry to the power ``factor``."""
    return map_values("pow", x, lambda values: values**factor)


def cast(
    x: SparseTensor, index_dtype: DTypeLike | None = None, value_dtype: DTypeLike | None = None, name: str | None = None
) -> SparseTensor:
    """A copy with other dtypes for its indices and values."""
    result = checked("cast", x)._with_values(_ops.cast(x.values(), x.dtype if value_dtype is None else value_dtype))
    if index_dtype is not None:
        result._index_dtype = dtypes.as_dtype(index_dtype)
    if not dtypes.is_integer(result._index_dtype):
        raise TypeError(f"sparse.cast: index_dtype must be an integer dtype, but is {index_dtype}.")
    return result


def coalesce(x: SparseTensor, name: str | None = None) -> SparseTensor:
    """The entries in row-major order, with repeated ones added up."""
    return checked("coalesce", x).coalesce()


def _with_sparse_axes(x: SparseTensor, count: int) -> SparseTensor:
    """At least ``count`` axes sparse, by storing each element of the values' first axes as an entry."""
    while x.sparse_dim() < count:
        entries, width, *rest = dims_of(x.values())
        spread = [
            _ops.expand(places, [entries, width]) for places in (*map(as_column, x._coordinates), positions(width))
        ]
        values = _ops.reshape(x.values(), [entries * width, *rest])
        x = x._with_entries([_ops.flatten(places) for places in spread], values, [*x._sparse_dims, width], x._coalesced)
    return x


def transpose(x: SparseTensor, perm: Sequence[int], name: str | None = None) -> SparseTensor:
    """Axis ``i`` of the result is axis ``perm[i]`` of ``x``."""
    axes = [axis_position("sparse.transpose", axis, checked("transpose", x).ndim) for axis in perm]
    if sorted(axes) != list(range(x.ndim)):
        raise ValueError(f"sparse.transpose: perm must name each of {x.ndim} axes once, but is {perm}.")
    count = next(n for n in range(x.sparse_dim(), x.ndim + 1) if max(axes[:n]) < n)
    x = _with_sparse_axes(x, count)
    values = _ops.transpose(x.values(), [0, *(axis - count + 1 for axis in axes[count:])])
    return x._with_entries([x._coordinates[i] for i in axes[:count]], values, [dims_of(x)[i] for i in axes[:count]])


def reshape(x: SparseTensor, shape: Sequence[Size], name: str | None = None) -> SparseTensor:
    """The same elements in row-major order. A size of 0 is copied from ``x``, and one of -1 is worked out."""
    given, own = as_list(shape), dims_of(checked("reshape", x))
    dims = [own[i] if is_exactly(size, 0) and i < x.ndim else size for i, size in enumerate(given)]
    free = [i for i, size in enumerate(dims) if is_exactly(size, -1)]
    if len(free) == 1 and not is_exactly(math.prod(dims), 0):
        dims[free[0]] = x.size // -math.prod(dims)
    check_sizes(
        len(dims) > 0 and all_of(*(size >= 0 for size in dims), math.prod(dims) == x.size),
        "sparse.reshape: the shape {} cannot become {}.",
        dims_of(x),
        given,
    )
    count = len(dims) - x.dense_dim()
    if count < 1 or not all(map(is_exactly, dims[count:], dims_of(x.values())[1:])):
        x, count = _with_sparse_axes(x, x.ndim), len(dims)
    coordinates = from_flat_keys(flat_keys(x._coordinates, x._sparse_dims), dims[:count])
    return x._with_entries(coordinates, x.values(), dims[:count], x._coalesced)


def slice(
    x: SparseTensor,
    axes: Sequence[int],
    starts: Sequence[int] | Tensor,
    ends: Sequence[int] | Tensor,
    name: str | None = None,
) -> SparseTensor:
    """Python's ``start:end`` along each of ``axes``."""
    coordinates, values, dims = list(checked("slice", x)._coordinates), x.values(), x._sparse_dims
    bounds = as_list(axes), as_list(starts), as_list(ends)
    if len(set(map(len, bounds))) > 1:
        raise ValueError(f"sparse.slice: axes, starts and ends must be as long, but are {axes}, {starts} and {ends}.")
    for axis, start, end in zip(*bounds, strict=True):
        axis = axis_position("sparse.slice", axis, x.ndim)
        if axis >= len(dims):
            values = _ops.strided_slice(values, [axis - len(dims) + 1], [start], [end], [1])
            continue
        span = range(dims[axis])[int(start) : int(end)]
        kept = _ops.flatten(_ops.nonzero((coordinates[axis] >= span.start) & (coordinates[axis] < span.stop)))
        values, *coordinates = (_ops.gather(part, kept, 0) for part in (values, *coordinates))
        coordinates[axis], dims[axis] = coordinates[axis] - span.start, len(span)
    return x._with_entries(coordinates, values, dims, x._coalesced)


def sum(
    x: SparseTensor,
    axis: int | Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """The sum over ``axis``, or over all. The result keeps an axis of size 1 where its layout needs one."""
    given = [] if axis is None else as_list(axis)
    axes = {axis_position("sparse.sum", item, x.ndim) for item in given} or set(range(checked("sum", x).ndim))
    count, values = checked("sum", x).sparse_dim(), x.values()
    values = values.astype(dtype or (dtypes.int64 if values.dtype in (dtypes.bool_, dtypes.int32) else values.dtype))
    if dense_axes := [item - count + 1 for item in axes if item >= count]:
        values = _ops.sum(values, dense_axes, keepdim)
    kept = [i for i in range(count) if keepdim or i not in axes]
    for i in sorted(axes & set(range(count)), reverse=True):
        if len(kept) < (2 if x.is_sparse_csr() else 1):
            kept = sorted({*kept, i})
    origin = _ops.full([x.nnz()], 0, dtypes.int64)
    coordinates = [origin if i in axes else x._coordinates[i] for i in kept]
    return x._with_entries(coordinates, values, [1 if i in axes else dims_of(x)[i] for i in kept]).coalesce()

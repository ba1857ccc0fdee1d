"""Reading and writing at chosen places, in terms of the functions in ``_gathering``."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.dtype import bool_, int32, int64
from sampan.tensor._call_forms import dim_before_index
from sampan.tensor._gathering import put_along_axis, put_along_axis_, take_along_axis
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.tensor._sizes import axis_position
from sampan.tensor._twins import method_named, twin_of
from sampan.tensor.methods import tensor_method

__all__ = [
    "index_fill",
    "index_fill_",
    "masked_scatter",
    "masked_scatter_",
    "multiplex",
    "scatter_add",
    "scatter_add_",
    "scatter_reduce",
    "shard_index",
    "take",
    "take_along_dim",
]

_REDUCTIONS = {"sum": "add", "prod": "multiply", "mean": "mean", "amin": "amin", "amax": "amax"}

take_along_dim = method_named("take_along_dim", take_along_axis)


@tensor_method
@aliases(x="input")
def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """The elements of the flattened ``x`` at ``index``. One out of range will "raise", "wrap" or "clip"."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"take: mode must be 'raise', 'wrap' or 'clip', but is {mode!r}.")
    if not isinstance(index, Tensor) or index.dtype not in (int32, int64):
        raise TypeError(f"take: index must be a tensor of int32 or int64, but is {getattr(index, 'dtype', index)}.")
    count = math.prod(dims_of(x))
    places = _ops.flatten(index, 0, -1).astype(int64)
    if mode != "raise":
        places = places % _ops.maximum(count, 1) if mode == "wrap" else _ops.clip(places, 0, count - 1)
    return _ops.reshape(_ops.index_select(_ops.flatten(x, 0, -1), places, 0), dims_of(index))


def _fill_operands(
    x: Tensor, index: Tensor, axis: int, value: Tensor | complex
) -> tuple[list[Tensor], Tensor | complex]:
    axis_position("index_fill", axis, x.ndim)
    if not isinstance(index, Tensor) or index.ndim > 1 or getattr(value, "ndim", 0) > 0:
        index_is, value_is = (list(item.shape) if hasattr(item, "shape") else item for item in (index, value))
        raise ValueError(f"index_fill: index must be a 1-D tensor and value 0-D, but got {index_is} and {value_is}.")
    return [index], value


def _fill_along_dim(input: Tensor, dim: int, index: Tensor, value: Tensor | complex) -> Tensor:
    return index_fill(input, index, dim, value)


def _fill_along_dim_in_place(input: Tensor, dim: int, index: Tensor, value: Tensor | complex) -> Tensor:
    return index_fill_(input, index, dim, value)


@tensor_method
@dim_before_index(_fill_along_dim)
def index_fill(x: Tensor, index: Tensor, axis: int, value: Tensor | complex, name: str | None = None) -> Tensor:
    """A copy of ``x`` with the slices along ``axis`` that ``index`` names set to ``value``."""
    return _ops.index_put(x, *_fill_operands(x, index, axis, value), False, axis)


@tensor_method
@dim_before_index(_fill_along_dim_in_place)
def index_fill_(x: Tensor, index: Tensor, axis: int, value: Tensor | complex, name: str | None = None) -> Tensor:
    """``index_fill`` in place."""
    return _ops.index_put_(x, *_fill_operands(x, index, axis, value), False, axis)


@tensor_method
@aliases(x="input", value="source")
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """A copy of ``x`` with the first elements of ``value``, in order, where ``mask`` is true. The two broadcast."""
    if not isinstance(mask, Tensor) or not isinstance(value, Tensor):
        raise TypeError(
            f"masked_scatter: mask and value must be tensors, but got {type(mask).__name__} and {type(value).__name__}."
        )
    if mask.dtype != bool_ or value.dtype != x.dtype:
        raise AssertionError(
            f"masked_scatter: mask must be bool and value {x.dtype}, but they are {mask.dtype} and {value.dtype}."
        )
    x, mask = _ops.broadcast_tensors([x, mask])
    places = _ops.select(_ops.nonzero(_ops.flatten(mask, 0, -1)), 1, 0)
    needed, given = dims_of(places)[0], math.prod(dims_of(value))
    if isinstance(needed, int) and isinstance(given, int) and needed > given:
        raise AssertionError(f"masked_scatter: the mask picks {needed} elements, but value has only {given}.")
    values = _ops.reshape(_ops.flatten(value, 0, -1)[:needed], [needed])
    return _ops.reshape(_ops.index_put(_ops.flatten(x, 0, -1), [places], values, False, 0), dims_of(x))


masked_scatter_ = twin_of(masked_scatter)


@tensor_method
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """A copy of ``input`` with ``src`` added at the places along ``dim`` that ``index`` gives."""
    return put_along_axis(input, index, src, dim, "add", broadcast=False)


@tensor_method
def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """``scatter_add`` in place."""
    return put_along_axis_(input, index, src, dim, "add", broadcast=False)


@tensor_method
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """``scatter_add`` with "sum", "prod", "mean", "amin" or "amax" of all that reach a place."""
    if reduce not in _REDUCTIONS:
        raise ValueError(f"scatter_reduce: reduce must be one of {tuple(_REDUCTIONS)}, but is {reduce!r}.")
    return put_along_axis(input, index, src, dim, _REDUCTIONS[reduce], include_self, broadcast=False)


@tensor_method
def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """Row ``i`` of the result is row ``i`` of ``inputs[index[i, 0]]``."""
    check_sizes(
        len(inputs) >= 2 and inputs[0].ndim >= 2 and same_shape(dims_of(index)[1:], [1]),
        "multiplex needs two or more inputs of at least 2 dimensions and a column of indices, but got the shapes "
        "{} and {}.",
        [dims_of(item) for item in inputs],
        dims_of(index),
    )
    choices = _ops.reshape(index, dims_of(inputs[0])[:1]).astype(int64)
    return _ops.index_get(_ops.stack(inputs, 0), [choices, _ops.arange(0, dims_of(choices)[0], 1, int64)], 0)


@tensor_method
def shard_index(input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Tensor:
    """Cut the ids below ``index_num`` into ``nshards`` ranges; each id's place in one, or else ``ignore_value``."""
    if not 0 <= shard_id < nshards:
        raise ValueError(f"shard_index: shard_id must be in [0, {nshards}), but is {shard_id}.")
    ids = _ops.require(input, (input >= 0) & (input < index_num), f"shard_index needs ids in [0, {index_num})")
    size = -(-index_num // nshards)
    return _ops.where(ids // size == shard_id, ids % size, ignore_value)


@tensor_method
@aliases(value="fill_value")
def fill_diagonal_(x: Tensor, value: complex, offset: int = 0, wrap: bool = False, name: str | None = None) -> Tensor:
    """Set diagonal ``offset`` of a matrix to ``value``, or with more axes the places where all indices are equal.

    With ``wrap``, the diagonal of a tall matrix starts again after a gap of one row.
    """
    check_sizes(
        x.ndim == 2 or (x.ndim > 2 and not offset and same_shape(dims_of(x)[1:], dims_of(x)[:-1])),
        "fill_diagonal_: the shape {} has no diagonal with the offset {}.",
        dims_of(x),
        offset,
    )
    if x.ndim == 2 and not wrap:
        return _ops.diagonal_scatter_(x, value, offset, 0, 1)
    rows = _ops.arange(0, dims_of(x)[0], 1, int64)
    if x.ndim > 2:
        return _ops.index_put_(x, [rows] * x.ndim, value, False, 0)
    width = dims_of(x)[1]
    on_diagonal = _ops.unsqueeze(rows % (width + 1) + offset, [1]) == _ops.arange(0, width, 1, int64)
    return _ops.assign_(x, _ops.where(on_diagonal, _ops.cast(value, x.dtype), x))


@tensor_method
def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """The same as ``diagonal_scatter``."""
    return _ops.diagonal_scatter(x, y, offset, dim1, dim2)


@tensor_method
def fill_diagonal_tensor_(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """``fill_diagonal_tensor`` in place."""
    return _ops.diagonal_scatter_(x, y, offset, dim1, dim2)

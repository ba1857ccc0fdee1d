"""Tensors with a pattern: diagonals, triangles and grids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DTypeLike, bool_
from sampan.tensor._sizes import Size, axis_position
from sampan.tensor.conversion import to_tensor
from sampan.tensor.methods import tensor_method

__all__ = [
    "diag",
    "diag_embed",
    "diagflat",
    "meshgrid",
    "tril",
    "tril_",
    "tril_indices",
    "triu",
    "triu_",
    "triu_indices",
]


@tensor_method
def diag_embed(input: Any, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square matrices in the axes ``dim1`` and ``dim2``, with the last axis of ``input`` on diagonal ``offset``."""
    x = input if isinstance(input, Tensor) else to_tensor(input)
    axes = [axis_position("diag_embed", axis, x.ndim + 1, IndexError) for axis in (dim1, dim2)]
    if axes[0] == axes[1]:
        raise ValueError(
            "(InvalidArgument) "
            f"diag_embed: dim1 and dim2 must differ, but are {dim1} and {dim2} for the shape {list(x.shape)}."
        )
    *shape, length = dims_of(x)
    for axis in sorted(axes):
        shape.insert(axis, length + abs(offset))
    return _ops.diagonal_scatter(_ops.full(shape, 0, x.dtype), x, offset, *axes)


@tensor_method
@aliases(x="input")
def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    """A square matrix with the flattened ``x`` on diagonal ``offset``."""
    return diag(_ops.flatten(x, 0, -1), offset)


def _triangle_indices(function: str, row: Size, col: Size | None, offset: Size, dtype: DTypeLike) -> Tensor:
    sizes = [row, row if col is None else col]
    if not all(isinstance(size, Tensor) or size >= 0 for size in sizes):
        raise TypeError(f"{function}: row and col must be integers that are not negative, but are {sizes}.")
    triangle = (_ops.tril if function == "tril_indices" else _ops.triu)(_ops.full(sizes, True, bool_), offset)
    return _ops.mask_indices(triangle, sizes).astype(dtype)


def tril_indices(row: Size, col: Size | None, offset: Size = 0, dtype: DTypeLike = "int64") -> Tensor:
    """The row numbers, and below them the column numbers, of what ``tril`` keeps of a matrix of that size."""
    return _triangle_indices("tril_indices", row, col, offset, dtype)


def triu_indices(row: Size, col: Size | None = None, offset: Size = 0, dtype: DTypeLike = "int64") -> Tensor:
    """The row numbers, and below them the column numbers, of what ``triu`` keeps of a matrix of that size."""
    return _triangle_indices("triu_indices", row, col, offset, dtype)


@tensor_method
def diag(x: Tensor, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Tensor:
    """A matrix with the vector ``x`` on diagonal ``offset`` and ``padding_value`` elsewhere; or a matrix's diagonal."""
    if x.ndim > 2:
        raise ValueError(f"(InvalidArgument) diag: x can have at most 2 dimensions, but its shape is {list(x.shape)}.")
    if x.ndim == 2:
        return _ops.assign(_ops.diagonal(x, offset, 0, 1))
    size = (dims_of(x)[0] if x.ndim else 1) + abs(offset)
    return _ops.diagonal_scatter(_ops.full([size, size], padding_value, x.dtype), x, offset, 0, 1)


@tensor_method
@aliases(x="input")
def tril(x: Tensor, diagonal: Size = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Each matrix with 0 above ``diagonal``, which counts upwards from the main one."""
    return write_out(_ops.tril(x, diagonal), out)


@tensor_method
def tril_(x: Tensor, diagonal: Size = 0, name: str | None = None) -> Tensor:
    """``tril`` in place."""
    return _ops.tril_(x, diagonal)


@tensor_method
@aliases(x="input")
def triu(x: Tensor, diagonal: Size = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Each matrix with 0 below ``diagonal``, which counts upwards from the main one."""
    return write_out(_ops.triu(x, diagonal), out)


@tensor_method
def triu_(x: Tensor, diagonal: Size = 0, name: str | None = None) -> Tensor:
    """``triu`` in place."""
    return _ops.triu_(x, diagonal)


def meshgrid(*args: Tensor | Sequence[Tensor], **kwargs: str | None) -> list[Tensor]:
    """For n vectors, n grids: grid ``i`` holds vector ``i`` along axis ``i``, repeated along the others.

    The keyword ``indexing="xy"`` exchanges the first two axes of each.
    """
    if unknown := kwargs.keys() - {"name", "indexing"}:
        raise TypeError(f"meshgrid got unexpected keywords: {sorted(unknown)}.")
    indexing = kwargs.get("indexing") or "ij"
    if indexing not in ("ij", "xy"):
        raise ValueError(f"meshgrid: indexing must be 'ij' or 'xy', but is {indexing!r}.")
    vectors = [vector for item in args for vector in ([item] if isinstance(item, Tensor) else item)]
    if any(vector.ndim > 1 for vector in vectors):
        raise ValueError(
            "(InvalidArgument) "
            f"meshgrid: each input must be 0-D or 1-D, but the shapes are {[list(v.shape) for v in vectors]}."
        )
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    sizes = [dims_of(vectors[axis])[0] if vectors[axis].ndim else 1 for axis in axes]
    return [
        _ops.expand(_ops.reshape(vector, [sizes[axis]] + [1] * (len(axes) - axis - 1)), sizes)
        for vector, axis in zip(vectors, axes, strict=True)
    ]

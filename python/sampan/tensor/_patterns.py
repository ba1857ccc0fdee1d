"""Tensors with a pattern: diagonals, triangles and series."""

from __future__ import annotations

import math
import warnings
from typing import Any

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.framework.dtype import DTypeLike, as_dtype, bool_, float64, int64, is_integer
from sampan.framework.place import PlaceLike
from sampan.tensor._from_sizes import diag
from sampan.tensor._new_tensors import deliver, dtype_or_default
from sampan.tensor._sizes import Size, axis_position
from sampan.tensor.conversion import to_tensor
from sampan.tensor.methods import tensor_method

__all__ = ["diag_embed", "diagflat", "logspace", "range", "tril_indices", "triu_indices"]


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
    *shape, length = x._dims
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


@aliases(stop="end", num="steps")
def logspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: Size,
    base: float | Tensor = 10.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """``base ** linspace(start, stop, num)``."""
    powers = _ops.pow(_ops.full([], base, float64), _ops.linspace(start, stop, num, float64))
    return powers.astype(dtype_or_default(dtype))


def range(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """``arange`` up to and with ``end``, and floating by default. Paddle has deprecated it."""
    warnings.warn("range includes its end, unlike Python's, and is deprecated; use arange.", FutureWarning, 2)
    if end is None:
        start, end = 0, start
    if not isinstance(step, Tensor) and step == 0:
        raise ValueError(f"range: step cannot be zero; start is {start} and end is {end}.")
    steps = (end - start) / step
    count = _ops.floor(steps).astype(int64) + 1 if isinstance(steps, Tensor) else math.floor(steps) + 1
    count = _ops.maximum(count, 0) if isinstance(count, Tensor) else max(count, 0)
    wanted = as_dtype(dtype_or_default(dtype))
    series = _ops.progression(count, start, step, float64 if is_integer(wanted) else wanted)
    return deliver(series.astype, (wanted,), device, requires_grad, out)

"""NumPy's ways to join and to cut tensors, and a few more that only rearrange."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.tensor._call_forms import spread_list
from sampan.tensor._rearranging import concat, flip
from sampan.tensor._size_checks import all_of, check_sizes
from sampan.tensor._sizes import Size, Sizes, as_list, axis_position, is_exactly, part_count, sliced
from sampan.tensor._twins import method_named
from sampan.tensor.conversion import to_tensor
from sampan.tensor.methods import tensor_method

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "block_diag",
    "column_stack",
    "concatenate",
    "crop",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "reverse",
    "rot90",
    "row_stack",
    "tensor_split",
    "vsplit",
    "vstack",
]

# By the rank that is wanted, and then the rank that a tensor has.
_ADDED_AXES = {1: [[0]], 2: [[0, 1], [0]], 3: [[0, 1, 2], [0, 2], [2]]}

concatenate = concat
reverse = method_named("reverse", flip)


def _with_rank(rank: int, items: Sequence[Any]) -> list[Tensor]:
    tensors = [item if isinstance(item, Tensor) else to_tensor(item) for item in items]
    return [x if x.ndim >= rank else _ops.unsqueeze(x, _ADDED_AXES[rank][x.ndim]) for x in tensors]


def _at_least(rank: int, inputs: Sequence[Any]) -> Any:
    only = inputs[0] if len(inputs) == 1 else None
    if isinstance(only, list | tuple) and only and all(isinstance(item, Tensor) for item in only):
        inputs = only
    results = _with_rank(rank, inputs)
    return results[0] if len(results) == 1 else results


@tensor_method
def atleast_1d(*inputs: Any, name: str | None = None) -> Any:
    """Each input as a tensor, with a 0-D one viewed as a vector. Several give a list."""
    return _at_least(1, inputs)


@tensor_method
def atleast_2d(*inputs: Any, name: str | None = None) -> Any:
    """Each input as a tensor, with a number or a vector viewed as one row. Several give a list."""
    return _at_least(2, inputs)


@tensor_method
def atleast_3d(*inputs: Any, name: str | None = None) -> Any:
    """Each input as a tensor, with ``[n]`` viewed as ``[1, n, 1]`` and ``[m, n]`` as ``[m, n, 1]``."""
    return _at_least(3, inputs)


@aliases(x="tensors")
def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Join along axis 1, or vectors end to end."""
    tensors = _with_rank(1, x)
    return _ops.concat(tensors, 1 if tensors and tensors[0].ndim > 1 else 0)


@aliases(x="tensors")
def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Join along axis 0, with each vector as a row."""
    return _ops.concat(_with_rank(2, x), 0)


row_stack = vstack


@aliases(x="tensors")
def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Join along axis 2, after ``atleast_3d``."""
    return _ops.concat(_with_rank(3, x), 2)


@aliases(x="tensors")
def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Join along axis 1, with each vector as a column."""
    return _ops.concat([_ops.unsqueeze(item, [1]) if item.ndim == 1 else item for item in _with_rank(1, x)], 1)


@tensor_method
def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A matrix with the inputs along its diagonal, a vector as one row, and zeros elsewhere."""
    blocks = _with_rank(2, inputs)
    if any(block.ndim > 2 for block in blocks):
        raise ValueError(
            f"block_diag: a block has at most 2 dimensions, but the shapes are {[list(b.shape) for b in blocks]}."
        )
    edges = [0, *itertools.accumulate(dims_of(block)[1] for block in blocks)]
    return _ops.concat(
        [_ops.pad(block, [0, 0, edges[i], edges[-1] - edges[i + 1]], 0) for i, block in enumerate(blocks)], 0
    )


@tensor_method
@aliases(x="input", num_or_indices=("indices_or_sections", "indices", "sections"), axis="dim")
def tensor_split(x: Tensor, num_or_indices: Sizes, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Copies of the parts along ``axis``: that many, the first ones longer if need be, or cut at those places."""
    axis = axis_position("tensor_split", axis, x.ndim)
    if isinstance(num_or_indices, Sequence) or getattr(num_or_indices, "ndim", 0) > 0:
        cuts: list[Any] = [0, *as_list(num_or_indices), None]
        return [_ops.assign(sliced(x, axis, start, end)) for start, end in itertools.pairwise(cuts)]
    size, parts = dims_of(x)[axis], part_count("tensor_split", num_or_indices)
    if parts <= 0:
        raise ValueError(f"tensor_split: the number of parts must be positive, but is {parts}.")
    return _ops.split(x, [(size + parts - 1 - part) // parts for part in range(parts)], axis)


def _split_along(function: str, x: Tensor, num_or_indices: Sizes, axis: int, rank: int) -> list[Tensor]:
    if x.ndim < rank:
        raise ValueError(f"{function}: x must have at least {rank} dimensions, but its shape is {list(x.shape)}.")
    return tensor_split(x, num_or_indices, axis)


@tensor_method
def hsplit(x: Tensor, num_or_indices: Sizes, name: str | None = None) -> list[Tensor]:
    """``tensor_split`` along axis 1, or along a vector."""
    return _split_along("hsplit", x, num_or_indices, min(x.ndim - 1, 1), 1)


@tensor_method
def vsplit(x: Tensor, num_or_indices: Sizes, name: str | None = None) -> list[Tensor]:
    """``tensor_split`` along axis 0 of at least two."""
    return _split_along("vsplit", x, num_or_indices, 0, 2)


@tensor_method
def dsplit(x: Tensor, num_or_indices: Sizes, name: str | None = None) -> list[Tensor]:
    """``tensor_split`` along axis 2."""
    return _split_along("dsplit", x, num_or_indices, 2, 3)


@tensor_method
def split_with_sizes(self: Tensor, split_sizes: Sequence[Size], dim: int = 0) -> list[Tensor]:
    """Copies of consecutive parts along ``dim`` that have these sizes."""
    return _ops.split(self, split_sizes, dim)


@tensor_method
@spread_list(1)
def repeat(input: Tensor, repeats: Sizes) -> Tensor:
    """``tile``, with the counts as a list or as separate arguments."""
    return _ops.tile(input, repeats)


@tensor_method
@aliases(x="input", axes="dims")
def rot90(x: Tensor, k: int = 1, axes: Sequence[int] = [0, 1], name: str | None = None) -> Tensor:
    """Turn ``k`` quarter turns in the plane of two ``axes``, from the first toward the second."""
    plane = [axis_position("rot90", axis, x.ndim) for axis in axes]
    if len(plane) != 2 or plane[0] == plane[1]:
        raise ValueError(f"rot90: axes must name two different axes, but is {axes} for the shape {list(x.shape)}.")
    if k % 2 == 0:
        return _ops.flip(x, plane if k % 4 else [])
    perm = list(range(x.ndim))
    perm[plane[0]], perm[plane[1]] = plane[1], plane[0]
    return _ops.flip(_ops.transpose(x, perm), plane[0] if k % 4 == 1 else plane[1])


def crop(x: Tensor, shape: Sizes | None = None, offsets: Sizes | None = None, name: str | None = None) -> Tensor:
    """A copy of the box of ``shape`` whose first corner is at ``offsets``. A size of -1 reaches to the end."""
    starts = [0] * x.ndim if offsets is None else as_list(offsets)
    wanted = [-1] * x.ndim if shape is None else as_list(shape)
    if len(starts) != x.ndim or len(wanted) != x.ndim:
        raise ValueError(f"crop: shape {wanted} and offsets {starts} need an item for each axis of {list(x.shape)}.")
    starts, wanted = ([_ops.item(n) if isinstance(n, Tensor) else n for n in items] for items in (starts, wanted))
    sizes = []
    for size, start, length in zip(dims_of(x), starts, wanted, strict=True):
        if isinstance(length, Tensor):
            length = _ops.where(length == -1, size - start, length)
        elif is_exactly(length, -1):
            length = size - start
        fits = all_of(start >= 0, length >= 0, start + length <= size)
        check_sizes(
            fits, "(InvalidArgument) crop: a box of shape {} at {} does not fit in {}.", wanted, starts, dims_of(x)
        )
        sizes.append(length)
    ends = list(map(operator.add, starts, sizes))
    # The reshape gives a graph the sizes that were asked for, and refuses any others.
    return _ops.assign(_ops.reshape(_ops.strided_slice(x, list(range(x.ndim)), starts, ends, [1] * x.ndim), sizes))

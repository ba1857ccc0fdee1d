"""Functions that copy elements to new places: joining, splitting, repeating and shifting."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.tensor._call_forms import spread_list, takes_out
from sampan.tensor._size_checks import check_sizes
from sampan.tensor._sizes import Size, Sizes, as_list, axis_position, is_exactly, part_count
from sampan.tensor.methods import tensor_method

__all__ = [
    "broadcast_tensors",
    "broadcast_to",
    "cat",
    "chunk",
    "concat",
    "diagonal_scatter",
    "expand_as",
    "flip",
    "repeat_interleave",
    "roll",
    "select_scatter",
    "slice_scatter",
    "split",
    "stack",
    "tile",
    "unstack",
]


def _tensor_list(function: str, x: Sequence[Tensor]) -> Sequence[Tensor]:
    if not isinstance(x, list | tuple):
        raise ValueError(f"{function}: x must be a list or a tuple of tensors, but got {type(x).__name__}.")
    return x


@tensor_method
@aliases(x="tensors", axis="dim")
def concat(x: Sequence[Tensor], axis: Size = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Join tensors of one dtype along ``axis``, the only one in which their sizes may differ."""
    if isinstance(x, Tensor) and x._is_list:
        return write_out(_ops.list_join(x, x, operator.index(axis), False), out)
    return write_out(_ops.concat(_tensor_list("concat", x), axis), out)


cat = concat


@tensor_method
@aliases(x="tensors", axis="dim")
def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Join tensors of one shape and dtype along a new axis."""
    if isinstance(x, Tensor) and x._is_list:
        return write_out(_ops.list_join(x, x, axis, True), out)
    return write_out(_ops.stack(_tensor_list("stack", x), axis), out)


def _equal_sections(function: str, x: Tensor, count: Size, axis: Size) -> list[Size]:
    size = dims_of(x)[axis_position(function, axis, x.ndim)]
    parts = part_count(function, count)
    if parts <= 0 or (isinstance(size, int) and size % parts):
        raise ValueError(
            "(InvalidArgument) "
            f"{function}: axis {int(axis)} of the shape {list(x.shape)} cannot be cut into {parts} equal parts."
        )
    return [size // parts] * parts


@tensor_method
def split(x: Tensor, num_or_sections: Sizes, axis: Size = 0, name: str | None = None) -> list[Tensor]:
    """Cut ``x`` along ``axis`` into that many equal copies, or copies of those sizes, of which one may be -1."""
    if not isinstance(num_or_sections, Sequence) and not getattr(num_or_sections, "ndim", 0):
        return _ops.split(x, _equal_sections("split", x, num_or_sections, axis), axis)
    sections = as_list(num_or_sections)
    open_places = [place for place, section in enumerate(sections) if is_exactly(section, -1)]
    if len(open_places) > 1:
        raise ValueError(f"(InvalidArgument) split: only one section can be -1, but they are {sections}.")
    if open_places:
        sections[open_places[0]] = dims_of(x)[axis_position("split", axis, x.ndim)] - (sum(sections) + 1)
    return _ops.split(x, sections, axis)


@tensor_method
@aliases(x="input", axis="dim")
def chunk(x: Tensor, chunks: int, axis: Size = 0, name: str | None = None) -> list[Tensor]:
    """Cut ``x`` along ``axis`` into ``chunks`` equal copies."""
    return _ops.split(x, _equal_sections("chunk", x, chunks, axis), axis)


@tensor_method
def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """Copies of the slices along ``axis``, each without that axis. ``num`` says how many where a graph cannot tell."""
    size = dims_of(x)[axis_position("unstack", axis, x.ndim)]
    count = part_count("unstack", size if num is None else num)
    if isinstance(size, int) and size != count:
        raise ValueError(f"unstack: num is {num}, but axis {axis} of the shape {list(x.shape)} has size {size}.")
    return [_ops.squeeze(part, [axis], False) for part in _ops.split(x, [1] * count, axis)] if count else []


@tensor_method
@aliases(x="input", repeat_times="dims")
@spread_list(1)
def tile(x: Tensor, repeat_times: Sizes, name: str | None = None) -> Tensor:
    """Repeat the whole of ``x`` that many times along each axis, counted from the last."""
    return _ops.tile(x, repeat_times)


@tensor_method
@aliases(x="input", axis="dim")
def repeat_interleave(
    x: Tensor, repeats: Size, axis: int | None = None, name: str | None = None, *, output_size: int | None = None
) -> Tensor:
    """Repeat each slice along ``axis``, or each element by default, where it stands.

    ``repeats`` is one count, or a 1-D tensor with a count for each slice. ``output_size`` is their sum, if known.
    """
    if axis is None:
        x, axis = _ops.flatten(x, 0, -1), 0
    axis = axis_position("repeat_interleave", axis, x.ndim)
    sizes = list(dims_of(x))
    if isinstance(repeats, Tensor) and repeats.ndim:
        result = _ops.gather(x, _ops.repeat_indices(repeats, sizes[axis]), axis)
    else:
        least = 0 if isinstance(repeats, Tensor) else 1  # as for the counts of a 1-D tensor
        check_sizes(
            repeats >= least, "(InvalidArgument) repeat_interleave: repeats must be positive, but is {}.", repeats
        )
        copies = _ops.expand(_ops.unsqueeze(x, [axis + 1]), [*sizes[: axis + 1], repeats, *sizes[axis + 1 :]])
        result = _ops.flatten(copies, axis, axis + 1)
    if output_size is None:
        return result
    sizes[axis] = output_size
    return _ops.reshape(result, sizes)


@tensor_method
def flip(x: Tensor, axis: Sequence[int] | int, name: str | None = None) -> Tensor:
    """Reverse the order of the elements along each of ``axis``."""
    return _ops.flip(x, axis)


@tensor_method
@aliases(x="input", axis="dims")
def roll(x: Tensor, shifts: Sizes, axis: Sequence[int] | int | None = None, name: str | None = None) -> Tensor:
    """Move elements ``shifts`` places along ``axis``, round from the end to the start; by default, as if flattened."""
    if axis is None or not as_list(axis):
        return _ops.reshape(_ops.roll(_ops.flatten(x, 0, -1), shifts, [0]), dims_of(x))
    return _ops.roll(x, shifts, axis)


@tensor_method
@aliases(x="input", y="other")
@takes_out
def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """A copy of ``x``, broadcast to the shape of ``y``."""
    return _ops.expand(x, dims_of(y))


@tensor_method
@aliases(x="input", shape="size")
def broadcast_to(x: Tensor, shape: Sizes, name: str | None = None) -> Tensor:
    """A copy of ``x``, broadcast to ``shape``, in which -1 keeps a size."""
    return _ops.expand(x, shape)


@tensor_method
def broadcast_tensors(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    """Copies of the tensors, broadcast to one shape."""
    results = _ops.broadcast_tensors(input, [])
    return [_ops.assign(new) if new is old else new for new, old in zip(results, input, strict=True)]


@tensor_method
def slice_scatter(
    x: Tensor, value: Tensor, axes: Sequence[int], starts: Sizes, ends: Sizes, strides: Sizes, name: str | None = None
) -> Tensor:
    """A copy of ``x`` with the part that ``strided_slice`` would take replaced by ``value``."""
    return _ops.slice_scatter(x, value, axes, starts, ends, strides)


@tensor_method
def select_scatter(x: Tensor, values: Tensor, axis: int, index: Size, name: str | None = None) -> Tensor:
    """A copy of ``x`` with slice ``index`` along ``axis`` replaced by ``values``."""
    return _ops.select_scatter(x, values, axis, index)


@tensor_method
def diagonal_scatter(
    x: Tensor, y: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A copy of ``x`` with the part that ``diagonal`` would take replaced by ``y``."""
    return _ops.diagonal_scatter(x, y, offset, axis1, axis2)

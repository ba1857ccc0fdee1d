"""Functions whose result shares the memory of their argument."""

from __future__ import annotations

from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.tensor._call_forms import perm_or_two_axes, spread_list, takes_out
from sampan.tensor._size_checks import all_of, check_sizes, note_guess
from sampan.tensor._sizes import Size, Sizes, as_list, axis_position, is_exactly, may_be, part_count
from sampan.tensor._twins import method_named
from sampan.tensor.methods import tensor_members, tensor_method

__all__ = [
    "diagonal",
    "flatten",
    "flatten_",
    "moveaxis",
    "narrow",
    "permute",
    "slice",
    "squeeze",
    "squeeze_",
    "strided_slice",
    "swapaxes",
    "swapdims",
    "t",
    "t_",
    "transpose",
    "transpose_",
    "unbind",
    "unsqueeze",
    "unsqueeze_",
]


@tensor_method
@perm_or_two_axes
def transpose(x: Tensor, perm: Sequence[int], name: str | None = None) -> Tensor:
    """Reorder the axes: axis ``i`` of the result is axis ``perm[i]`` of ``x``. Two axes to exchange will also do."""
    return _ops.transpose(x, perm)


@tensor_method
@perm_or_two_axes
def transpose_(x: Tensor, perm: Sequence[int], name: str | None = None) -> Tensor:
    """``transpose`` in place."""
    return _ops.transpose_(x, perm)


@tensor_method
@perm_or_two_axes
def swapaxes(x: Tensor, perm: Sequence[int], name: str | None = None) -> Tensor:
    """``transpose`` under NumPy's name, usually called with two axes: ``swapaxes(x, 0, 2)``."""
    return _ops.transpose(x, perm)


swapdims = method_named("swapdims", swapaxes)


@tensor_method
@spread_list(1)
def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    """``transpose``, with the permutation as a list or as separate arguments."""
    return _ops.transpose(input, dims)


def _matrix_perm(input: Tensor) -> list[int]:
    if input.ndim > 2:
        raise ValueError(
            f"t: the input can have at most 2 dimensions, but its shape is {list(input.shape)}. Use transpose."
        )
    return [1, 0]


@tensor_method
def t(input: Tensor, name: str | None = None) -> Tensor:
    """Transpose a matrix. A 0-D or 1-D tensor is returned as it is."""
    return input if input.ndim < 2 else _ops.transpose(input, _matrix_perm(input))


@tensor_method
def t_(input: Tensor, name: str | None = None) -> Tensor:
    """``t`` in place."""
    return input if input.ndim < 2 else _ops.transpose_(input, _matrix_perm(input))


@tensor_members
class _Transposes(Tensor):
    @property
    def T(self) -> Tensor:
        """The tensor with its axes in reverse order."""
        return self if self.ndim < 2 else _ops.transpose(self, list(range(self.ndim - 1, -1, -1)))

    @property
    def mT(self) -> Tensor:
        """The tensor with its last two axes exchanged."""
        if self.ndim < 2:
            raise ValueError(f"mT needs at least 2 dimensions, but the shape is {list(self.shape)}.")
        return _ops.transpose(self, [*range(self.ndim - 2), -1, -2])


@tensor_method
def moveaxis(
    x: Tensor, source: int | Sequence[int], destination: int | Sequence[int], name: str | None = None
) -> Tensor:
    """Move each axis in ``source`` to its place in ``destination``. The others keep their order."""
    sources, places = (
        [axis_position("moveaxis", axis, x.ndim, AssertionError) for axis in as_list(axes)]
        for axes in (source, destination)
    )
    if len(sources) != len(places):
        raise AssertionError(f"moveaxis: source {source} and destination {destination} must be equally long.")
    if len(set(sources)) != len(sources) or len(set(places)) != len(places):
        raise ValueError(f"moveaxis: an axis is repeated in source {source} or destination {destination}.")
    perm = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        perm.insert(place, axis)
    return _ops.transpose(x, perm)


def _squeezed_axes(x: Tensor, axis: Sizes | None) -> tuple[list[int], bool]:
    """The axes to drop, and whether no other may have size 1. An unknown size counts as 1 only where it is named."""
    sizes = dims_of(x)
    named = [] if axis is None else as_list(axis)
    if not named:
        note_guess(sizes)
        return [position for position, size in enumerate(sizes) if is_exactly(size, 1)], True
    positions = {axis_position("squeeze", item, max(len(sizes), 1)) for item in named}
    dropped = [position for position, size in enumerate(sizes) if position in positions and may_be(size, 1)]
    if x._is_traced:
        note_guess(sizes[position] for position in dropped)
    return dropped, False


@tensor_method
@aliases(x="input", axis="dim")
def squeeze(x: Tensor, axis: Sizes | None = None, name: str | None = None) -> Tensor:
    """Drop those of ``axis`` that have size 1; by default, all such axes."""
    return _ops.squeeze(x, *_squeezed_axes(x, axis))


@tensor_method
@aliases(x="input", axis="dim")
def squeeze_(x: Tensor, axis: Sizes | None = None, name: str | None = None) -> Tensor:
    """``squeeze`` in place."""
    return _ops.squeeze_(x, *_squeezed_axes(x, axis))


def _inserted_axes(x: Tensor, axis: Sizes) -> list[int]:
    """Where the new axes end up. Each is inserted in turn, and moves those at or after it along."""
    if isinstance(axis, int):
        return [axis]
    positions: list[int] = []
    for item in as_list(axis):
        new = axis_position("unsqueeze", item, x.ndim + len(positions) + 1)
        positions = [*(old + (old >= new) for old in positions), new]
    return positions


@tensor_method
@aliases(x="input", axis="dim")
def unsqueeze(x: Tensor, axis: Sizes, name: str | None = None) -> Tensor:
    """Insert an axis of size 1 at each of ``axis``, one after another."""
    return _ops.unsqueeze(x, _inserted_axes(x, axis))


@tensor_method
@aliases(x="input", axis="dim")
def unsqueeze_(x: Tensor, axis: Sizes, name: str | None = None) -> Tensor:
    """``unsqueeze`` in place."""
    return _ops.unsqueeze_(x, _inserted_axes(x, axis))


@tensor_method
@aliases(x="input", start_axis="start_dim", stop_axis="end_dim")
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """Merge the axes from ``start_axis`` to ``stop_axis``, both included. It copies if they are not evenly spaced."""
    return _ops.flatten(x, start_axis, stop_axis)


@tensor_method
@aliases(x="input", start_axis="start_dim", stop_axis="end_dim")
def flatten_(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """``flatten`` in place."""
    return _ops.reshape_(x, dims_of(_ops.flatten(x, start_axis, stop_axis)))


@tensor_method
def slice(input: Tensor, axes: Sequence[int], starts: Sizes, ends: Sizes) -> Tensor:
    """Take ``start:end`` along each of ``axes``. Bounds are clamped, and negative ones count from the end."""
    return _ops.strided_slice(input, axes, starts, ends, [1] * len(axes))


@tensor_method
def strided_slice(
    x: Tensor, axes: Sequence[int], starts: Sizes, ends: Sizes, strides: Sizes, name: str | None = None
) -> Tensor:
    """Take Python's ``start:end:stride`` along each of ``axes``."""
    return _ops.strided_slice(x, axes, starts, ends, strides)


@tensor_method
def narrow(input: Tensor, dim: int, start: Size, length: Size) -> Tensor:
    """Take exactly ``length`` elements from ``start`` along ``dim``."""
    sizes = list(dims_of(input))
    axis = axis_position("narrow", dim, len(sizes), AssertionError)
    size, sizes[axis] = sizes[axis], length
    first = start + size * (start < 0)
    known = isinstance(size, int) and isinstance(first, int) and isinstance(length, int)
    check_sizes(
        all_of(first >= 0, length >= 0, first + length <= size),
        "narrow: {} elements from {} do not fit axis {} of size {}.",
        length,
        start,
        dim,
        size,
        error=AssertionError,
    )
    part = _ops.strided_slice(input, [axis], [first], [first + length], [1])
    return part if known else _ops.reshape(part, sizes)  # which tells a graph the length


@tensor_method
@aliases(x="input", axis1="dim1", axis2="dim2")
@takes_out
def diagonal(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    """The elements whose index along ``axis2`` exceeds that along ``axis1`` by ``offset``, as a new last axis."""
    return _ops.diagonal(x, offset, axis1, axis2)


@tensor_method
@aliases(axis="dim")
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """The slices along ``axis``, each without that axis."""
    size = dims_of(input)[axis_position("unbind", axis, input.ndim)]
    return [_ops.select(input, axis, index) for index in range(part_count("unbind", size))]

"""Where the windows of a pooling lie, from the many ways to say so."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from sampan._core import Tensor, dims_of
from sampan.nn.functional._spatial_arguments import Padding, is_channels_last, is_list, padding_sides

Sizes: TypeAlias = int | Tensor | Sequence[int | Tensor]
OutputSizes: TypeAlias = int | Tensor | Sequence[int | Tensor | None]
# What the operators take after x: size, stride, padding, mode, channels_last.
Windows: TypeAlias = tuple[Sequence[Any], Sequence[Any], Sequence[Any], str, bool]


def per_axis(name: str, value: Any, axes: int) -> Sequence[Any]:
    if isinstance(value, int):
        return (value,) * axes
    if not isinstance(value, (list, tuple)):
        value = list(value) if getattr(value, "ndim", 0) > 0 else (value,) * axes
    if len(value) != axes:
        raise ValueError(f"pool{axes}d: {name} must be one integer or {axes} of them, but is {value}.")
    return tuple(value)


def sliding_windows(
    axes: int, kernel_size: Sizes, stride: Sizes | None, padding: Padding, ceil_mode: bool, data_format: str
) -> Windows:
    channels_last = is_channels_last(f"pool{axes}d", axes, data_format)
    size = per_axis("kernel_size", kernel_size, axes)
    steps = size if stride is None else per_axis("stride", stride, axes)
    if not isinstance(padding, str):
        sides: Sequence[Any] = (padding,) * (2 * axes)
        if not isinstance(padding, int) and is_list(padding):
            sides = padding_sides(f"pool{axes}d", padding, axes, channels_last)
        return size, steps, sides, "ceil" if ceil_mode else "floor", channels_last
    if padding.upper() not in ("SAME", "VALID"):
        raise ValueError(f"pool{axes}d: a named padding must be 'SAME' or 'VALID', but is {padding!r}.")
    if padding.upper() == "VALID" and ceil_mode:
        raise ValueError(f"pool{axes}d: padding='VALID' keeps windows inside the input, so ceil_mode must be False.")
    return size, steps, (0,) * (2 * axes), "same" if padding.upper() == "SAME" else "floor", channels_last


def adaptive_windows(axes: int, x: Tensor, output_size: OutputSizes, data_format: str) -> Windows:
    channels_last = is_channels_last(f"pool{axes}d", axes, data_format)
    if x.ndim != axes + 2:
        raise ValueError(f"adaptive_pool{axes}d: x must be {axes + 2}-D, but its shape is {dims_of(x)}.")
    first = 1 if channels_last else 2
    sizes = per_axis("output_size", output_size, axes)
    sizes = [dims_of(x)[first + axis] if size is None else size for axis, size in enumerate(sizes)]
    return sizes, (), (), "adaptive", channels_last

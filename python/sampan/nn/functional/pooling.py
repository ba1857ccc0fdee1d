"""Max and average pooling over one, two and three axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.nn.functional._padding_forms import padding_sides

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
]

_Sizes: TypeAlias = int | Tensor | Sequence[int | Tensor]
_OutputSizes: TypeAlias = int | Tensor | Sequence[int | Tensor | None]
_Padding: TypeAlias = str | int | Sequence[int] | Sequence[Sequence[int]]
# What the operators take after x: size, stride, padding, mode, channels_last.
_Windows: TypeAlias = tuple[Sequence[Any], Sequence[Any], Sequence[Any], str, bool]

_FORMATS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def _is_channels_last(data_format: str, axes: int) -> bool:
    first, last = _FORMATS[axes]
    if data_format not in (first, last):
        raise ValueError(f"pool{axes}d: data_format must be {first!r} or {last!r}, but is {data_format!r}.")
    return data_format == last


def _per_axis(name: str, value: Any, axes: int) -> Sequence[Any]:
    if isinstance(value, int):
        return (value,) * axes
    if not isinstance(value, (list, tuple)):
        value = list(value) if getattr(value, "ndim", 0) > 0 else (value,) * axes
    if len(value) != axes:
        raise ValueError(f"pool{axes}d: {name} must be one integer or {axes} of them, but is {value}.")
    return tuple(value)


def _windows(
    axes: int, kernel_size: _Sizes, stride: _Sizes | None, padding: _Padding, ceil_mode: bool, data_format: str
) -> _Windows:
    channels_last = _is_channels_last(data_format, axes)
    size = _per_axis("kernel_size", kernel_size, axes)
    steps = size if stride is None else _per_axis("stride", stride, axes)
    if not isinstance(padding, str):
        sides: Sequence[Any] = (padding,) * (2 * axes)
        if isinstance(padding, list | tuple):
            sides = padding_sides(f"pool{axes}d", padding, axes, channels_last)
        return size, steps, sides, "ceil" if ceil_mode else "floor", channels_last
    if padding.upper() not in ("SAME", "VALID"):
        raise ValueError(f"pool{axes}d: a named padding must be 'SAME' or 'VALID', but is {padding!r}.")
    if padding.upper() == "VALID" and ceil_mode:
        raise ValueError(f"pool{axes}d: padding='VALID' keeps windows inside the input, so ceil_mode must be False.")
    return size, steps, (0,) * (2 * axes), "same" if padding.upper() == "SAME" else "floor", channels_last


def _adaptive_windows(axes: int, x: Tensor, output_size: _OutputSizes, data_format: str) -> _Windows:
    channels_last = _is_channels_last(data_format, axes)
    if x.ndim != axes + 2:
        raise ValueError(f"adaptive_pool{axes}d: x must be {axes + 2}-D, but its shape is {x._dims}.")
    first = 1 if channels_last else 2
    sizes = _per_axis("output_size", output_size, axes)
    sizes = [x._dims[first + axis] if size is None else size for axis, size in enumerate(sizes)]
    return sizes, (), (), "adaptive", channels_last


def _max_pool(x: Tensor, windows: _Windows, return_mask: bool) -> Any:
    out = _ops.max_pool(x, *windows)
    return (out, _ops.max_pool_mask(x, *windows)) if return_mask else out


def _avg_pool(x: Tensor, windows: _Windows, exclusive: bool, divisor_override: float | None) -> Tensor:
    out = _ops.avg_pool(x, *windows, exclusive)
    if divisor_override is None:
        return out
    if divisor_override <= 0:
        raise ValueError(f"avg_pool: divisor_override must be positive, but is {divisor_override}.")
    return out * (math.prod(windows[0]) / divisor_override)


def max_pool1d(
    x: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    """`max_pool2d` for an input of shape ``[N, C, L]``."""
    return _max_pool(x, _windows(1, kernel_size, stride, padding, ceil_mode, "NCL"), return_mask)


def max_pool2d(
    x: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    """The maximum of each window, or NaN if it holds one. ``stride`` is ``kernel_size`` by default.

    ``padding`` is ``"SAME"``, ``"VALID"``, an integer, one or two (before, after) for each spatial axis, or a pair for
    every axis. ``ceil_mode`` keeps a last window that overhangs. ``return_mask`` adds a second result: the int32
    position of each maximum in its plane, counted in row-major order.
    """
    return _max_pool(x, _windows(2, kernel_size, stride, padding, ceil_mode, data_format), return_mask)


def max_pool3d(
    x: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Any:
    """`max_pool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _max_pool(x, _windows(3, kernel_size, stride, padding, ceil_mode, data_format), return_mask)


def avg_pool1d(
    x: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    """`avg_pool2d` for an input of shape ``[N, C, L]``."""
    return _avg_pool(x, _windows(1, kernel_size, stride, padding, ceil_mode, "NCL"), exclusive, None)


def avg_pool2d(
    x: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The mean of each window, placed as in `max_pool2d`.

    ``exclusive`` leaves the padding out of the mean. ``divisor_override`` takes the place of the kernel's size: the
    mean is multiplied by that size and divided by it.
    """
    return _avg_pool(x, _windows(2, kernel_size, stride, padding, ceil_mode, data_format), exclusive, divisor_override)


def avg_pool3d(
    x: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """`avg_pool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _avg_pool(x, _windows(3, kernel_size, stride, padding, ceil_mode, data_format), exclusive, divisor_override)


def adaptive_max_pool1d(
    x: Tensor, output_size: _OutputSizes, return_mask: bool = False, name: str | None = None
) -> Any:
    """`adaptive_max_pool2d` for an input of shape ``[N, C, L]``."""
    return _max_pool(x, _adaptive_windows(1, x, output_size, "NCL"), return_mask)


def adaptive_max_pool2d(
    x: Tensor, output_size: _OutputSizes, return_mask: bool = False, name: str | None = None
) -> Any:
    """The maximum of each window, placed as in `adaptive_avg_pool2d`, and with ``return_mask`` its position."""
    return _max_pool(x, _adaptive_windows(2, x, output_size, "NCHW"), return_mask)


def adaptive_max_pool3d(
    x: Tensor, output_size: _OutputSizes, return_mask: bool = False, name: str | None = None
) -> Any:
    """`adaptive_max_pool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _max_pool(x, _adaptive_windows(3, x, output_size, "NCDHW"), return_mask)


@aliases(x="input")
def adaptive_avg_pool1d(x: Tensor, output_size: _OutputSizes, name: str | None = None) -> Tensor:
    """`adaptive_avg_pool2d` for an input of shape ``[N, C, L]``."""
    return _ops.avg_pool(x, *_adaptive_windows(1, x, output_size, "NCL"), True)


@aliases(x="input")
def adaptive_avg_pool2d(
    x: Tensor, output_size: _OutputSizes, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Average down to ``output_size``, in which None keeps a size.

    Where a size goes from ``n`` to ``m``, result ``i`` covers ``floor(i * n / m)`` up to ``ceil((i + 1) * n / m)``.
    """
    return _ops.avg_pool(x, *_adaptive_windows(2, x, output_size, data_format), True)


@aliases(x="input")
def adaptive_avg_pool3d(
    x: Tensor, output_size: _OutputSizes, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    """`adaptive_avg_pool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _ops.avg_pool(x, *_adaptive_windows(3, x, output_size, data_format), True)

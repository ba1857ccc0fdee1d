"""Pooling over one, two and three axes."""

from __future__ import annotations

import math
from typing import Any

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.nn.functional._fractional_pooling import fractional_max_pool2d, fractional_max_pool3d
from sampan.nn.functional._pool_windows import OutputSizes, Sizes, Windows, adaptive_windows, sliding_windows
from sampan.nn.functional._spatial_arguments import Padding
from sampan.nn.functional._unpooling import max_unpool1d, max_unpool2d, max_unpool3d
from sampan.nn.functional.distance import root
from sampan.tensor._precision import narrowed, widened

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
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]


def _max_pool(x: Tensor, windows: Windows, return_mask: bool) -> Any:
    out = _ops.max_pool(x, *windows)
    return (out, _ops.max_pool_mask(x, *windows)) if return_mask else out


def _avg_pool(x: Tensor, windows: Windows, exclusive: bool, divisor_override: float | None) -> Tensor:
    out = _ops.avg_pool(x, *windows, exclusive)
    if divisor_override is None:
        return out
    if divisor_override <= 0:
        raise ValueError(f"avg_pool: divisor_override must be positive, but is {divisor_override}.")
    return out * (math.prod(windows[0]) / divisor_override)


def max_pool1d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    """`max_pool2d` for an input of shape ``[N, C, L]``."""
    return _max_pool(x, sliding_windows(1, kernel_size, stride, padding, ceil_mode, "NCL"), return_mask)


def max_pool2d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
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
    return _max_pool(x, sliding_windows(2, kernel_size, stride, padding, ceil_mode, data_format), return_mask)


def max_pool3d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Any:
    """`max_pool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _max_pool(x, sliding_windows(3, kernel_size, stride, padding, ceil_mode, data_format), return_mask)


def avg_pool1d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    """`avg_pool2d` for an input of shape ``[N, C, L]``."""
    return _avg_pool(x, sliding_windows(1, kernel_size, stride, padding, ceil_mode, "NCL"), exclusive, None)


def avg_pool2d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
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
    return _avg_pool(
        x, sliding_windows(2, kernel_size, stride, padding, ceil_mode, data_format), exclusive, divisor_override
    )


def avg_pool3d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """`avg_pool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _avg_pool(
        x, sliding_windows(3, kernel_size, stride, padding, ceil_mode, data_format), exclusive, divisor_override
    )


@aliases(x="input", return_mask="return_indices")
def adaptive_max_pool1d(x: Tensor, output_size: OutputSizes, return_mask: bool = False, name: str | None = None) -> Any:
    """`adaptive_max_pool2d` for an input of shape ``[N, C, L]``."""
    return _max_pool(x, adaptive_windows(1, x, output_size, "NCL"), return_mask)


@aliases(x="input", return_mask="return_indices")
def adaptive_max_pool2d(x: Tensor, output_size: OutputSizes, return_mask: bool = False, name: str | None = None) -> Any:
    """The maximum of each window, placed as in `adaptive_avg_pool2d`, and with ``return_mask`` its position."""
    return _max_pool(x, adaptive_windows(2, x, output_size, "NCHW"), return_mask)


@aliases(x="input", return_mask="return_indices")
def adaptive_max_pool3d(x: Tensor, output_size: OutputSizes, return_mask: bool = False, name: str | None = None) -> Any:
    """`adaptive_max_pool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _max_pool(x, adaptive_windows(3, x, output_size, "NCDHW"), return_mask)


@aliases(x="input")
def adaptive_avg_pool1d(x: Tensor, output_size: OutputSizes, name: str | None = None) -> Tensor:
    """`adaptive_avg_pool2d` for an input of shape ``[N, C, L]``."""
    return _ops.avg_pool(x, *adaptive_windows(1, x, output_size, "NCL"), True)


@aliases(x="input")
def adaptive_avg_pool2d(
    x: Tensor, output_size: OutputSizes, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Average down to ``output_size``, in which None keeps a size.

    Where a size goes from ``n`` to ``m``, result ``i`` covers ``floor(i * n / m)`` up to ``ceil((i + 1) * n / m)``.
    """
    return _ops.avg_pool(x, *adaptive_windows(2, x, output_size, data_format), True)


@aliases(x="input")
def adaptive_avg_pool3d(
    x: Tensor, output_size: OutputSizes, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    """`adaptive_avg_pool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _ops.avg_pool(x, *adaptive_windows(3, x, output_size, data_format), True)


def _lp_pool(x: Tensor, norm_type: float, windows: Windows) -> Tensor:
    if norm_type == 0:
        raise ValueError("(InvalidArgument) lp_pool: norm_type must not be 0.")
    if norm_type == math.inf:
        return _ops.max_pool(x, *windows)
    if norm_type == -math.inf:
        return -_ops.max_pool(-x, *windows)
    size, stride, padding, mode, channels_last = windows
    if mode == "ceil":  # with room for the overhang, every window is averaged over its full size
        padding = [side + (stride[i // 2] - 1) * (i % 2) for i, side in enumerate(padding)]
        mode = "floor"
    means = _ops.avg_pool(widened(x) ** float(norm_type), size, stride, padding, mode, channels_last, False)
    return narrowed(root(means * math.prod(size), norm_type), x)


@aliases(x="input")
def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """`lp_pool2d` with one spatial axis."""
    return _lp_pool(x, norm_type, sliding_windows(1, kernel_size, stride, padding, ceil_mode, data_format))


@aliases(x="input")
def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """``sum(x ** p) ** (1 / p)`` over each window, placed as in `max_pool2d`, where ``p`` is ``norm_type``."""
    return _lp_pool(x, norm_type, sliding_windows(2, kernel_size, stride, padding, ceil_mode, data_format))

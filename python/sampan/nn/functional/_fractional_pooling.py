"""Max pooling by a fractional factor (Graham, 2014)."""

from __future__ import annotations

import math
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import float32, int32, int64
from sampan.nn.functional._checks import require
from sampan.nn.functional._pool_windows import OutputSizes, Sizes, adaptive_windows, per_axis


def _window_pixels(size: Any, count: Any, kernel: Any, phase: Tensor) -> Tensor:
    """``[count, width]``: the pixels of each window along one axis. A narrower window repeats its last."""
    require(size >= count + (kernel or 1) - 1, "fractional_max_pool: x is too small for output_size and kernel_size.")
    # Paddle works in float32, and the edges depend on that.
    if kernel:
        step = _ops.full([], size - kernel, float32) / (count - 1 + (count == 1))
    else:
        step = _ops.full([], size, float32) / count
        narrow = size // count
        phase = phase * _ops.minimum((narrow + 2) / step - 1, (size + 1 - narrow) / step - (count - 1))
    edges = _ops.cast((_ops.progression(count + 1, 0, 1, float32) + phase) * step, int64)
    edges = _ops.unsqueeze(edges - edges[0], 1)
    pixels = edges[:-1] + _ops.progression(kernel or size // count + 2, 0, 1, int64)
    return _ops.minimum(pixels if kernel else _ops.minimum(pixels, _ops.maximum(edges[1:] - 1, edges[:-1])), size - 1)


def _fractional_max_pool(
    axes: int, x: Tensor, output_size: OutputSizes, kernel_size: Sizes | None, random_u: float | None, return_mask: bool
) -> Any:
    counts = adaptive_windows(axes, x, output_size, "NCHW" if axes == 2 else "NCDHW")[0]
    kernel = per_axis("kernel_size", kernel_size or 0, axes)
    if any(isinstance(count, int) and count < 1 for count in counts) or min(kernel) < 0:
        raise ValueError(f"fractional_max_pool: sizes must be positive, but are {output_size} and {kernel_size}.")
    if random_u is not None and not 0 < random_u < 1:
        raise ValueError(f"fractional_max_pool: random_u must lie between 0 and 1, but is {random_u}.")
    if random_u is None:
        phase = _ops.uniform(_ops.random_key(), [], 0.0, 1.0, float32)
    else:
        phase = _ops.full([], random_u, float32)
    # Positions in a plane, as [windows along each axis..., pixels along each axis...].
    places = _ops.full([], 0, int64)
    for axis, size in enumerate(dims_of(x)[2:]):
        pixels = _window_pixels(size, counts[axis], kernel[axis], phase)
        places = places * size + _ops.unsqueeze(pixels, [other for other in range(2 * axes) if other % axes != axis])
    windows, width = math.prod(dims_of(places)[:axes]), math.prod(dims_of(places)[axes:])
    planes = _ops.flatten(x, 2)
    best = _ops.argmax(_ops.index_get(planes.detach(), [_ops.reshape(places, [windows, width])], 2), 3)
    mask = _ops.index_get(_ops.flatten(places), [best + _ops.progression(windows, 0, width, int64)])
    shape = dims_of(x)[:2] + dims_of(places)[:axes]
    out = _ops.reshape(_ops.take_along_axis(planes, mask, 2), shape)
    return (out, _ops.reshape(_ops.cast(mask, int32), shape)) if return_mask else out


def fractional_max_pool2d(
    x: Tensor,
    output_size: OutputSizes,
    kernel_size: Sizes | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """Max pooling down to ``output_size``, over windows whose uneven steps follow from ``random_u`` in (0, 1).

    That is drawn anew by default. The windows tile the image, unless ``kernel_size`` gives them one size.
    """
    return _fractional_max_pool(2, x, output_size, kernel_size, random_u, return_mask)


def fractional_max_pool3d(
    x: Tensor,
    output_size: OutputSizes,
    kernel_size: Sizes | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """`fractional_max_pool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _fractional_max_pool(3, x, output_size, kernel_size, random_u, return_mask)

"""Moving pixels: between channels and space, and along a grid."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.tensor._sizes import Size, Sizes, as_list

__all__ = ["affine_grid", "channel_shuffle", "grid_sample", "pixel_shuffle", "pixel_unshuffle"]


def check_shuffle(function: str, factor: int, data_format: str) -> None:
    if not isinstance(factor, int):
        raise TypeError(f"{function}: the factor must be an int, but is {factor!r}.")
    if factor <= 0:
        raise ValueError(f"{function}: the factor must be positive, but is {factor}.")
    if data_format not in ("NCHW", "NHWC"):
        raise ValueError(f"{function}: data_format must be 'NCHW' or 'NHWC', but is {data_format!r}.")


def _image_sizes(function: str, x: Tensor, factor: int, data_format: str) -> list[Size]:
    """The batch, the channels, the height and the width."""
    check_shuffle(function, factor, data_format)
    if x.ndim != 4:
        raise ValueError(f"{function}: x must be 4-D, but its shape is {list(x.shape)}.")
    return [dims_of(x)[data_format.index(axis)] for axis in "NCHW"]


def _divided(function: str, what: str, size: Size, divisor: int, x: Tensor) -> Size:
    check_sizes(
        size % divisor == 0,
        "(InvalidArgument) {}: the {} of shape {} must be a multiple of {}, not {}.",
        function,
        what,
        dims_of(x),
        divisor,
        size,
    )
    return size // divisor


def _rearranged(x: Tensor, split: list[Size], perm: list[int], merged: list[Size]) -> Tensor:
    return _ops.reshape(_ops.assign(_ops.transpose(_ops.reshape(x, split), perm)), merged)


def pixel_shuffle(x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Trade channels for resolution: ``[N, C*r*r, H, W]`` becomes ``[N, C, H*r, W*r]``, r = ``upscale_factor``.

    >>> pixel_shuffle(sampan.ones([1, 8, 3, 5]), 2).shape
    paddle.Size([1, 2, 6, 10])
    """
    r = upscale_factor
    n, channels, h, w = _image_sizes("pixel_shuffle", x, r, data_format)
    c = _divided("pixel_shuffle", "channels", channels, r * r, x)
    if data_format == "NCHW":
        return _rearranged(x, [n, c, r, r, h, w], [0, 1, 4, 2, 5, 3], [n, c, h * r, w * r])
    return _rearranged(x, [n, h, w, c, r, r], [0, 1, 4, 2, 5, 3], [n, h * r, w * r, c])


def pixel_unshuffle(x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """The inverse of `pixel_shuffle`."""
    r = downscale_factor
    n, c, height, width = _image_sizes("pixel_unshuffle", x, r, data_format)
    h = _divided("pixel_unshuffle", "height", height, r, x)
    w = _divided("pixel_unshuffle", "width", width, r, x)
    if data_format == "NCHW":
        return _rearranged(x, [n, c, h, r, w, r], [0, 1, 3, 5, 2, 4], [n, c * r * r, h, w])
    return _rearranged(x, [n, h, r, w, r, c], [0, 1, 3, 5, 2, 4], [n, h, w, c * r * r])


def channel_shuffle(x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Interleave ``groups`` runs of channels: with two groups, channels 0 to 5 become 0, 3, 1, 4, 2, 5."""
    n, channels, h, w = _image_sizes("channel_shuffle", x, groups, data_format)
    members = _divided("channel_shuffle", "channels", channels, groups, x)
    if data_format == "NCHW":
        return _rearranged(x, [n, groups, members, h, w], [0, 2, 1, 3, 4], dims_of(x))
    return _rearranged(x, [n, h, w, groups, members], [0, 1, 2, 4, 3], dims_of(x))


def affine_grid(theta: Tensor, out_shape: Sizes, align_corners: bool = True, name: str | None = None) -> Tensor:
    """The grid with which `grid_sample` applies the affine maps ``theta``, of shape ``[N, 2, 3]`` or ``[N, 3, 4]``.

    ``out_shape`` is ``[N, C, H, W]`` or ``[N, C, D, H, W]``. Each of its pixels, at ``(x, y)`` in ``[-1, 1]``, gets
    ``theta @ (x, y, 1)``.
    """
    sizes = as_list(out_shape)[2:]
    axes = len(sizes)
    check_sizes(
        axes in (2, 3) and same_shape(dims_of(theta)[1:], [axes, axes + 1]),
        "affine_grid: theta must be [N, 2, 3] for an out_shape of 4 sizes, or [N, 3, 4] for 5, but they are {} and {}.",
        dims_of(theta),
        out_shape,
    )
    maps = _ops.unsqueeze(widened(theta), list(range(1, axes + 1)))
    grid = maps[..., axes]
    for axis, size in enumerate(sizes):
        places = _ops.progression(size, 0, 2, grid.dtype)
        count = dims_of(places)[0]
        places = (places - (count - 1)) / (count - 1 + (count == 1) if align_corners else count)
        grid = grid + _ops.reshape(places, [count] + [1] * (axes - axis)) * maps[..., axes - 1 - axis]
    return narrowed(grid, theta)


def _pixel_coordinates(grid: Tensor, sizes: list[Size], padding_mode: str, align_corners: bool) -> Tensor:
    extent = _ops.cast(_ops.from_dims(sizes[::-1]), grid.dtype)
    last = extent - 1
    span = last if align_corners else extent
    points = (grid + 1) * (span * 0.5)
    if padding_mode == "reflection":
        points = span - abs(abs(points) % _ops.maximum(span * 2, 1.0) - span)
    if not align_corners:
        points = points - 0.5
    if padding_mode == "zeros":
        return points
    return _ops.where(points <= 0, 0.0, _ops.where(points >= last, last, points))


@aliases(x="input")
def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    """Read images ``[N, C, H, W]`` at the points ``grid``, ``[N, rows, columns, 2]``; or volumes, likewise.

    A point is ``(x, y)``, where -1 and 1 are the centres of the outermost pixels, or without ``align_corners`` their
    outer edges. ``mode`` is "bilinear" or "nearest". Outside the image there are "zeros", its "border" or its
    "reflection".
    """
    if mode not in ("bilinear", "nearest"):
        raise ValueError(f"(InvalidArgument) grid_sample: mode must be 'bilinear' or 'nearest', but is {mode!r}.")
    if padding_mode not in ("zeros", "border", "reflection"):
        raise ValueError(
            "(InvalidArgument) "
            f"grid_sample: padding_mode must be 'zeros', 'border' or 'reflection', not {padding_mode!r}."
        )
    axes = x.ndim - 2
    check_sizes(
        axes in (2, 3) and grid.ndim == x.ndim and same_shape([dims_of(x)[0], axes], dims_of(grid)[:: axes + 1]),
        "(InvalidArgument) grid_sample: x must be [N, C, H, W] and grid [N, rows, columns, 2], or the same with a "
        "depth, but their shapes are {} and {}.",
        dims_of(x),
        dims_of(grid),
    )
    points = _pixel_coordinates(widened(grid), dims_of(x)[2:], padding_mode, align_corners)
    values = _ops.sample_points(
        _ops.transpose(x, [0, *range(2, x.ndim), 1]), _ops.flatten(points, 1, -2), mode == "nearest"
    )
    return _ops.reshape(_ops.assign(_ops.transpose(values, [0, 2, 1])), dims_of(x)[:2] + dims_of(grid)[1:-1])

"""The transforms' primitives for tensors of ``[C, H, W]`` or ``[N, C, H, W]``. Gradients pass through them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import sampan
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import is_floating
from sampan.nn import functional as F
from sampan.vision.transforms._geometry import Matrix

INTERPOLATIONS = {name: name for name in ("nearest", "bilinear", "bicubic", "area")}


def size_of(img: Tensor) -> tuple[int, int]:
    return img.shape[-1], img.shape[-2]


def _as_float_batch(img: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    batch = img if img.ndim == 4 else img.unsqueeze(0)
    if is_floating(img.dtype):
        result = function(batch)
    else:
        result = function(batch.astype("float32")).round()
        result = (result.clip(0, 255) if img.dtype == sampan.uint8 else result).astype(img.dtype)
    return result if img.ndim == 4 else result.squeeze(0)


def resize(img: Tensor, size: tuple[int, int], interpolation: Any) -> Tensor:
    return _as_float_batch(img, lambda batch: F.interpolate(batch, size[::-1], mode=interpolation))


def crop(img: Tensor, top: int, left: int, height: int, width: int) -> Tensor:
    return img[..., top : top + height, left : left + width]


def flip(img: Tensor, horizontally: bool) -> Tensor:
    return sampan.flip(img, -1 if horizontally else -2)


def _color(img: Tensor, fill: Any) -> Tensor:
    return sampan.reshape(sampan.to_tensor(fill).astype(img.dtype), [-1, 1, 1])


def pad(img: Tensor, left: int, top: int, right: int, bottom: int, fill: Any, mode: Any) -> Tensor:
    width, height = size_of(img)
    if mode != "constant":
        for axis, size, margins in ((-2, height, (top, bottom)), (-1, width, (left, right))):
            img = img.index_select(sampan.to_tensor(np.pad(np.arange(size), margins, mode)), axis)
        return img
    padded = _color(img, fill).expand([*img.shape[:-2], top + height + bottom, left + width + right]).clone()
    return erase(padded, slice(top, top + height), slice(left, left + width), img, inplace=True)


def warp(img: Tensor, matrix: Matrix, size: tuple[int, int], interpolation: Any, fill: Any) -> Tensor:
    x, y = np.meshgrid(np.arange(size[0]) + 0.5, np.arange(size[1]) + 0.5)
    sources = np.stack([x, y, np.ones_like(x)], -1) @ matrix.T
    places = sources[..., :2] / sources[..., 2:] / size_of(img) * 2 - 1

    def sample(batch: Tensor) -> Tensor:
        grid = sampan.to_tensor(places, batch.dtype).expand([dims_of(batch)[0], -1, -1, -1])
        pixels, covered = (
            F.grid_sample(each, grid, interpolation, align_corners=False)
            for each in (batch, sampan.ones_like(batch[:, :1]))
        )
        return pixels * covered + (1 - covered) * _color(batch, fill)

    return _as_float_batch(img, sample)


def erase(img: Tensor, rows: slice, columns: slice, value: Any, inplace: bool) -> Tensor:
    erased = img if inplace else img.clone()
    erased[..., rows, columns] = value
    return erased


def _channels(img: Tensor) -> list[Tensor]:
    if img.shape[-3] not in (1, 3):
        raise ValueError(f"An image's colours need 1 or 3 channels, but its shape is {list(img.shape)}.")
    return list((img if is_floating(img.dtype) else img.astype("float32")).split(img.shape[-3], -3))


def _grey(img: Tensor) -> Tensor:
    first, *rest = _channels(img)
    return 0.2989 * first + 0.587 * rest[0] + 0.114 * rest[1] if rest else first


def to_grayscale(img: Tensor, channels: int) -> Tensor:
    return sampan.concat([_grey(img).astype(img.dtype)] * channels, -3)


def _blend(img: Tensor, other: Tensor | float, factor: float) -> Tensor:
    mixed = sampan.concat(_channels(img), -3) * factor + other * (1 - factor)
    return sampan.clip(mixed, 0, 1 if is_floating(img.dtype) else 255).astype(img.dtype)


def adjust_brightness(img: Tensor, factor: float) -> Tensor:
    return _blend(img, 0.0, factor)


def adjust_contrast(img: Tensor, factor: float) -> Tensor:
    return _blend(img, _grey(img).mean([-3, -2, -1], keepdim=True), factor)


def adjust_saturation(img: Tensor, factor: float) -> Tensor:
    return _blend(img, _grey(img), factor)


def adjust_hue(img: Tensor, turns: float) -> Tensor:
    if len(_channels(img)) == 1:
        return img

    def turn(batch: Tensor) -> Tensor:
        red, green, blue = _channels(batch)
        value = sampan.amax(batch, 1, keepdim=True)
        chroma = value - sampan.amin(batch, 1, keepdim=True)
        unit = chroma + (chroma == 0).astype(batch.dtype)
        not_red = sampan.where(value == green, (blue - red) / unit + 2, (red - green) / unit + 4)
        sixths = sampan.where(value == red, (green - blue) / unit, not_red) + 6 * turns
        phases = sampan.concat([sixths + offset for offset in (5, 3, 1)], 1) % 6
        return value - chroma * sampan.clip(sampan.minimum(phases, 4 - phases), 0, 1)

    return _as_float_batch(img, turn)

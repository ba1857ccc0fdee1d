"""The transforms' primitives for Pillow's images. Sizes are ``(width, height)``."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from sampan.vision.transforms._geometry import Matrix

INTERPOLATIONS = {name.lower(): member for name, member in Image.Resampling.__members__.items()}


def size_of(img: Image.Image) -> tuple[int, int]:
    return img.size


def resize(img: Image.Image, size: tuple[int, int], interpolation: Any) -> Image.Image:
    return img.resize(size, interpolation)


def crop(img: Image.Image, top: int, left: int, height: int, width: int) -> Image.Image:
    return img.crop((left, top, left + width, top + height))


def flip(img: Image.Image, horizontally: bool) -> Image.Image:
    return ImageOps.mirror(img) if horizontally else ImageOps.flip(img)


def _color(img: Image.Image, fill: Any) -> Any:
    if isinstance(fill, int | float) and (bands := len(img.getbands())) > 1:
        return (int(fill),) * bands
    return tuple(fill) if isinstance(fill, list) else fill


def _like(img: Image.Image, pixels: np.ndarray[Any, Any]) -> Image.Image:
    result = Image.fromarray(pixels)
    if result.mode != img.mode:
        result = Image.frombytes(img.mode, result.size, result.tobytes())
    if palette := img.getpalette():
        result.putpalette(palette)
    return result


def pad(img: Image.Image, left: int, top: int, right: int, bottom: int, fill: Any, mode: Any) -> Image.Image:
    if mode == "constant":
        return ImageOps.expand(img, (left, top, right, bottom), _color(img, fill))
    pixels = np.asarray(img)
    return _like(img, np.pad(pixels, [(top, bottom), (left, right), (0, 0)][: pixels.ndim], mode))


def warp(img: Image.Image, matrix: Matrix, size: tuple[int, int], interpolation: Any, fill: Any) -> Image.Image:
    method, count = (Image.Transform.PERSPECTIVE, 8) if matrix[2, :2].any() else (Image.Transform.AFFINE, 6)
    return img.transform(size, method, matrix.ravel()[:count].tolist(), interpolation, fillcolor=_color(img, fill))


def rotate(img: Image.Image, angle: float, interpolation: Any, expand: bool, center: Any, fill: Any) -> Image.Image:
    return img.rotate(angle, interpolation, expand, center, fillcolor=_color(img, fill))


def erase(img: Image.Image, rows: slice, columns: slice, value: Any, inplace: bool) -> Image.Image:
    pixels = np.array(img)
    pixels[rows, columns] = value
    erased = _like(img, pixels)
    if inplace:
        img.paste(erased)
    return img if inplace else erased


def to_grayscale(img: Image.Image, channels: int) -> Image.Image:
    return img.convert("L") if channels == 1 else img.convert("L").convert("RGB")


def adjust_brightness(img: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Brightness(img).enhance(factor)


def adjust_contrast(img: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Contrast(img).enhance(factor)


def adjust_saturation(img: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Color(img).enhance(factor)


def adjust_hue(img: Image.Image, turns: float) -> Image.Image:
    if img.mode in ("1", "L", "I", "F"):
        return img
    hue, *rest = img.convert("HSV").split()
    turned = hue.point([(level + int(turns * 255)) % 256 for level in range(256)])
    return Image.merge("HSV", [turned, *rest]).convert(img.mode)

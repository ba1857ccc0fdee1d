"""The transforms as functions. Each returns the kind of image that it is given, unless it says otherwise."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

import sampan
from sampan._core import Tensor
from sampan.framework.dtype import is_floating
from sampan.vision.transforms import _geometry, functional_cv2, functional_pil, functional_tensor

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "affine",
    "center_crop",
    "crop",
    "erase",
    "hflip",
    "normalize",
    "pad",
    "perspective",
    "resize",
    "rotate",
    "to_grayscale",
    "to_tensor",
    "vflip",
]

_Fill = float | Sequence[float]
_PADDING_MODES = ("constant", "edge", "reflect", "symmetric")


def _is_pil_image(img: object) -> bool:
    return isinstance(img, Image.Image)


def _is_numpy_image(img: object) -> bool:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def _is_tensor_image(img: object) -> bool:
    return isinstance(img, Tensor)


def _backend(img: Any) -> Any:
    if _is_pil_image(img):
        return functional_pil
    if _is_numpy_image(img):
        return functional_cv2
    if _is_tensor_image(img) and img.ndim in (3, 4):
        return functional_tensor
    kind = RuntimeError if _is_tensor_image(img) else TypeError  # Paddle's types
    shape = f" of shape {list(img.shape)}" if hasattr(img, "shape") else ""
    raise kind(
        "An image must be Pillow's, an array of [H, W, C] or [H, W], or a tensor of [C, H, W] or [N, C, H, W], "
        f"but got a {type(img).__name__}{shape}."
    )


def _size_of(img: Any) -> tuple[int, int]:
    width, height = _backend(img).size_of(img)
    return width, height


def _pair(size: Any) -> Sequence[int]:
    sides: Sequence[int] = size if np.ndim(size) else (int(size), int(size))
    return sides


def _interpolation(img: Any, name: str) -> Any:
    if name not in (known := _backend(img).INTERPOLATIONS):
        raise KeyError(f"For a {type(img).__name__}, interpolation must be one of {list(known)}, but is {name!r}.")
    return known[name]


def _is_channels_first(data_format: str) -> bool:
    if data_format.upper() not in ("CHW", "HWC"):
        raise ValueError(f"data_format must be 'CHW' or 'HWC', but is {data_format!r}.")
    return data_format.upper() == "CHW"


def to_tensor(pic: Any, data_format: str = "CHW") -> Tensor:
    """A tensor with an axis of channels. Bytes become float32 from 0 to 1; other dtypes keep their values."""
    first = _is_channels_first(data_format)
    if _backend(pic) is functional_tensor:
        tensor: Tensor = pic
        return tensor if first else tensor.moveaxis(-3, -1)
    pixels = np.atleast_3d(np.array(pic.convert("L") if getattr(pic, "mode", None) == "1" else pic))
    pixels = pixels.transpose(2, 0, 1) if first else pixels
    if pixels.dtype == np.uint8:
        pixels = np.divide(pixels, 255, dtype=np.float32, order="C")
    elif pixels.dtype.kind == "u":  # as a tensor, uint16 would be bfloat16
        pixels = pixels.astype(np.int32 if pixels.itemsize == 2 else np.int64)
    return sampan.to_tensor(pixels)


def normalize(img: Any, mean: _Fill, std: _Fill, data_format: str = "CHW", to_rgb: bool = False) -> Any:
    """``(img - mean) / std`` for each channel, after reversing the channels if ``to_rgb``. Pillow's gives an array."""
    first = _is_channels_first(data_format)
    shape = (-1, 1, 1) if first else (1, 1, -1)
    if _is_tensor_image(img):
        img = img if is_floating(img.dtype) else img.astype("float32")
        offset, scale = (sampan.to_tensor(values).astype(img.dtype).reshape(shape) for values in (mean, std))
        return ((img.flip(-3 if first else -1) if to_rgb else img) - offset) / scale
    pixels = np.array(img, np.float32) if _is_pil_image(img) else img
    if to_rgb and pixels.ndim > 2:
        pixels = np.flip(pixels, -3 if first else -1)
    return (pixels - np.reshape(mean, shape).astype(np.float32)) / np.reshape(std, shape).astype(np.float32)


def resize(img: Any, size: int | Sequence[int], interpolation: str = "bilinear") -> Any:
    """Resize to ``(height, width)``, or to a shorter side of ``size``. Only Pillow smooths what it shrinks."""
    width, height = _size_of(img)
    if isinstance(size, int | np.integer):
        shorter = min(width, height)
        size = int(size * height / shorter), int(size * width / shorter)
    if not isinstance(size, Sequence | np.ndarray) or len(size) != 2:
        raise TypeError(f"size must be an integer or (height, width), but is {size!r}.")
    return _backend(img).resize(img, (size[1], size[0]), _interpolation(img, interpolation))


def pad(img: Any, padding: int | Sequence[int], fill: _Fill = 0, padding_mode: str = "constant") -> Any:
    """Add a margin of one width, of ``(left and right, top and bottom)``, or of ``(left, top, right, bottom)``.

    ``padding_mode`` is constant, edge, reflect or symmetric, as for ``numpy.pad``. A negative margin cuts.
    """
    if not isinstance(padding, numbers.Integral | Sequence):
        raise TypeError(f"padding must be an integer or a sequence, but got {type(padding).__name__}.")
    margins = list(padding) if isinstance(padding, Sequence) else [padding] * 4
    if len(margins) not in (2, 4):
        raise ValueError(f"padding must be an integer, or 2 or 4 of them, but is {padding}.")
    if padding_mode not in _PADDING_MODES:
        raise AssertionError(f"padding_mode must be one of {list(_PADDING_MODES)}, but is {padding_mode!r}.")
    sides: list[Any] = (margins * 2)[:4]
    if min(sides) < 0:
        (width, height), (left, top, right, bottom) = _size_of(img), (max(-side, 0) for side in sides)
        if left + right >= width or top + bottom >= height:
            raise ValueError(f"A padding of {padding} leaves nothing of an image of {height}x{width}.")
        img = crop(img, top, left, height - top - bottom, width - left - right)
    return _backend(img).pad(img, *(max(side, 0) for side in sides), fill, padding_mode)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """Cut out a rectangle. Where it leaves the image, Pillow's is filled with black, and the others are sliced."""
    return _backend(img).crop(img, top, left, height, width)


def center_crop(img: Any, output_size: int | Sequence[int]) -> Any:
    """Cut a square, or a rectangle of ``(height, width)``, out of the middle. What the image lacks is black."""
    height, width = _pair(output_size)
    full_width, full_height = _size_of(img)
    top, left = round((full_height - height) / 2), round((full_width - width) / 2)
    if height > full_height or width > full_width:
        margin = max(height - full_height, width - full_width)
        img, top, left = pad(img, margin), top + margin, left + margin
    return crop(img, top, left, height, width)


def hflip(img: Any) -> Any:
    """Swap left and right."""
    return _backend(img).flip(img, True)


def vflip(img: Any) -> Any:
    """Swap top and bottom."""
    return _backend(img).flip(img, False)


def erase(img: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Set to ``v`` the rectangle of height ``h`` and width ``w`` whose first pixel is in row ``i`` and column ``j``."""
    return _backend(img).erase(img, slice(i, i + h), slice(j, j + w), v, inplace)


def _warp(img: Any, matrix: _geometry.Matrix, size: tuple[int, int], interpolation: str, fill: _Fill | None) -> Any:
    return _backend(img).warp(img, matrix, size, _interpolation(img, interpolation), 0 if fill is None else fill)


def rotate(
    img: Any,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: _Fill = 0,
) -> Any:
    """Turn anticlockwise by ``angle`` degrees about ``center``, ``(x, y)``. With ``expand``, grow to hold it all."""
    if _is_pil_image(img):
        return functional_pil.rotate(img, angle, _interpolation(img, interpolation), expand, center, fill)
    matrix, size = _geometry.rotation(_size_of(img), angle, expand, center, from_middle=_is_tensor_image(img))
    return _warp(img, matrix, size, interpolation, fill)


def affine(
    img: Any,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: float | Sequence[float],
    interpolation: str = "nearest",
    fill: _Fill = 0,
    center: Sequence[float] | None = None,
) -> Any:
    """Shear along x and y, turn clockwise and scale about ``center``, then ``translate``. Angles are degrees."""
    shears = list(shear) if isinstance(shear, Sequence) else [shear, 0]
    if not isinstance(angle, numbers.Real) or not isinstance(translate, Sequence):
        raise TypeError(
            f"affine: angle must be a number and translate a pair, but they are {angle!r} and {translate!r}."
        )
    if len(translate) != 2 or len(shears) not in (1, 2) or scale <= 0:
        raise ValueError(
            f"affine needs two shifts, one or two shears and a positive scale: {translate=}, {shear=}, {scale=}."
        )
    size = _size_of(img)
    matrix = _geometry.affine_matrix(_geometry.pivot(center, size), angle, translate, scale, (shears * 2)[:2])
    return _warp(img, matrix, size, interpolation, fill)


def perspective(
    img: Any,
    startpoints: _geometry.Points,
    endpoints: _geometry.Points,
    interpolation: str = "nearest",
    fill: _Fill = 0,
) -> Any:
    """Project so that each of four ``startpoints``, ``[x, y]``, comes to its one of ``endpoints``."""
    return _warp(img, _geometry.perspective_matrix(startpoints, endpoints), _size_of(img), interpolation, fill)


def to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """The luma of an RGB image, in one channel or in three."""
    if num_output_channels not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, but is {num_output_channels}.")
    return _backend(img).to_grayscale(img, num_output_channels)


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    """Scale each pixel's distance from black."""
    return _backend(img).adjust_brightness(img, brightness_factor)


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    """Scale each pixel's distance from the image's mean grey, or in an array of bytes, from the level 74."""
    return _backend(img).adjust_contrast(img, contrast_factor)


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    """Scale each pixel's distance from its own grey."""
    return _backend(img).adjust_saturation(img, saturation_factor)


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Move each hue by ``hue_factor`` of a full turn, from -0.5 to 0.5."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor must be from -0.5 to 0.5, but is {hue_factor}.")
    return _backend(img).adjust_hue(img, hue_factor)

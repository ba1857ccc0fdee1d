"""The transforms' primitives for arrays. As in Paddle, resizing, warping and hue need OpenCV."""

from __future__ import annotations

from typing import Any

import numpy as np

from sampan.utils.lazy_import import try_import
from sampan.vision.transforms._geometry import Matrix

Array = np.ndarray[Any, Any]

# The values of OpenCV's INTER_* constants.
INTERPOLATIONS = {"nearest": 0, "bilinear": 1, "bicubic": 2, "area": 3, "lanczos": 4}
_LUMA = np.array([9798, 19235, 3735])  # BT.601's shares of red, green and blue, in 2**15ths
_MID_GREY = 74  # the level that a change of contrast keeps, which is Paddle's


def size_of(img: Array) -> tuple[int, int]:
    return img.shape[1], img.shape[0]


def _with_rank_of(img: Array, result: Array) -> Array:
    """OpenCV drops an axis of one channel."""
    return result[:, :, None] if result.ndim < img.ndim else result


def resize(img: Array, size: tuple[int, int], interpolation: int) -> Array:
    return _with_rank_of(img, try_import("cv2").resize(img, size, interpolation=interpolation))


def crop(img: Array, top: int, left: int, height: int, width: int) -> Array:
    return img[top : top + height, left : left + width]


def flip(img: Array, horizontally: bool) -> Array:
    return np.flip(img, int(horizontally)).copy()


def pad(img: Array, left: int, top: int, right: int, bottom: int, fill: Any, mode: Any) -> Array:
    if mode != "constant":
        return np.pad(img, [(top, bottom), (left, right), (0, 0)][: img.ndim], mode)
    width, height = size_of(img)
    padded = np.full((top + height + bottom, left + width + right, *img.shape[2:]), fill, img.dtype)
    padded[top : top + height, left : left + width] = img
    return padded


def warp(img: Array, matrix: Matrix, size: tuple[int, int], interpolation: int, fill: Any) -> Array:
    cv2 = try_import("cv2")
    function, rows = (cv2.warpPerspective, 3) if matrix[2, :2].any() else (cv2.warpAffine, 2)
    border = tuple(fill) if np.ndim(fill) else (fill,) * 4
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return _with_rank_of(img, function(img, matrix[:rows], size, flags=flags, borderValue=border))


def erase(img: Array, rows: slice, columns: slice, value: Any, inplace: bool) -> Array:
    erased = img if inplace else img.copy()
    erased[rows, columns] = value
    return erased


def _is_grey(img: Array) -> bool:
    return img.ndim == 2 or img.shape[2] == 1


def to_grayscale(img: Array, channels: int) -> Array:
    grey = np.atleast_3d(img)
    if not _is_grey(img):
        weighted = img[:, :, :3] @ _LUMA[:, None]
        grey = (weighted / 2**15 if img.dtype.kind == "f" else (weighted + 2**14) >> 15).astype(img.dtype)
    return grey.repeat(channels, 2)


def _as_pixels(values: Array, img: Array) -> Array:
    return (values.clip(0, 255) if img.dtype == np.uint8 else values.clip(0)).astype(img.dtype)


def _scale_about(img: Array, level: float, factor: float) -> Array:
    if img.dtype != np.uint8:
        return _as_pixels((img - float(level)) * factor + level, img)
    return _as_pixels((np.arange(256) - level) * factor + level, img).take(img)


def adjust_brightness(img: Array, factor: float) -> Array:
    return _scale_about(img, 0, factor)


def adjust_contrast(img: Array, factor: float) -> Array:
    return _scale_about(img, _MID_GREY if img.dtype == np.uint8 else img.mean(), factor)


def adjust_saturation(img: Array, factor: float) -> Array:
    """Channels are blue, green and red here and for hue, as Paddle reads them."""
    if _is_grey(img):
        return img
    values = img.astype(np.float32)
    mixed = values * factor + to_grayscale(values[:, :, 2::-1], 1) * (1 - factor)
    mixed[:, :, 3:] = values[:, :, 3:]  # opacity
    return _as_pixels(mixed, img)


def adjust_hue(img: Array, turns: float) -> Array:
    if _is_grey(img):
        return img
    cv2 = try_import("cv2")
    if img.dtype == np.uint8:
        hsv = cv2.cvtColor(img, cv2.COLOR_BGR2HSV_FULL)
        hsv[:, :, 0] += np.uint8(int(turns * 255) % 256)
    else:
        hsv = cv2.cvtColor(img.astype(np.float32), cv2.COLOR_BGR2HSV_FULL)
        hsv[:, :, 0] = (hsv[:, :, 0] + turns * 360) % 360
    turned: Array = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL)
    return turned.astype(img.dtype, copy=False)

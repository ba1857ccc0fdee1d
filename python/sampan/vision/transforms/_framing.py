"""Transforms that resize, cut, pad, flip or blank out."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

import sampan
from sampan.vision.transforms import functional as F
from sampan.vision.transforms.transforms import BaseTransform, Keys

__all__ = [
    "CenterCrop",
    "Pad",
    "RandomCrop",
    "RandomErasing",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
]

_Size = int | Sequence[int]
_ATTEMPTS = 10


def _ordered(name: str, bounds: Sequence[float], highest: float = math.inf) -> Sequence[float]:
    if len(bounds) != 2 or not 0 <= bounds[0] <= bounds[1] <= highest:
        raise AssertionError(f"{name} must be a least and a greatest value within [0, {highest}], but is {bounds}.")
    return bounds


def probability(prob: float) -> float:
    if not 0 <= prob <= 1:
        raise AssertionError(f"prob must be from 0 to 1, but is {prob}.")
    return prob


def _random_sides(area: int, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, int]:
    """The sides of a rectangle with a random share of `area`. The first is `ratio` times the second."""
    target = np.random.uniform(scale[0], scale[1]) * area
    aspect = math.exp(np.random.uniform(math.log(ratio[0]), math.log(ratio[1])))
    return round(math.sqrt(target * aspect)), round(math.sqrt(target / aspect))


class Resize(BaseTransform):
    """Resizes to ``(height, width)``, or to a shorter side of ``size``."""

    def __init__(self, size: _Size, interpolation: str = "bilinear", keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = size
        self.interpolation = interpolation

    def _apply_image(self, img: Any) -> Any:
        return F.resize(img, self.size, self.interpolation)


class CenterCrop(BaseTransform):
    """Cuts a square, or a rectangle of ``(height, width)``, out of the middle."""

    def __init__(self, size: _Size, keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = F._pair(size)

    def _apply_image(self, img: Any) -> Any:
        return F.center_crop(img, self.size)


class Pad(BaseTransform):
    """Adds a margin, as ``pad`` does."""

    def __init__(
        self, padding: _Size, fill: float | Sequence[float] = 0, padding_mode: str = "constant", keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self.padding = padding
        self.fill = fill
        self.padding_mode = padding_mode

    def _apply_image(self, img: Any) -> Any:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class RandomHorizontalFlip(BaseTransform):
    """Swaps left and right with the probability ``prob``."""

    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = probability(prob)

    def _apply_image(self, img: Any) -> Any:
        return F.hflip(img) if random.random() < self.prob else img


class RandomVerticalFlip(BaseTransform):
    """Swaps top and bottom with the probability ``prob``."""

    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = probability(prob)

    def _apply_image(self, img: Any) -> Any:
        return F.vflip(img) if random.random() < self.prob else img


class RandomCrop(BaseTransform):
    """Pads, and then cuts out ``size`` at a random place. With ``pad_if_needed``, a small image is padded more."""

    def __init__(
        self,
        size: _Size,
        padding: _Size | None = None,
        pad_if_needed: bool = False,
        fill: float | Sequence[float] = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size = F._pair(size)
        self.padding = padding
        self.pad_if_needed = pad_if_needed
        self.fill = fill
        self.padding_mode = padding_mode

    def _get_param(self, img: Any, output_size: Sequence[int]) -> tuple[int, int, int, int]:
        (full_width, full_height), (height, width) = F._size_of(img), output_size
        if height > full_height or width > full_width:
            raise ValueError(
                f"RandomCrop cannot cut {height}x{width} out of {full_height}x{full_width}; set pad_if_needed."
            )
        if (height, width) == (full_height, full_width):
            return 0, 0, height, width
        return random.randint(0, full_height - height), random.randint(0, full_width - width), height, width

    def _apply_image(self, img: Any) -> Any:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            width, height = F._size_of(img)
            img = F.pad(
                img, (max(self.size[1] - width, 0), max(self.size[0] - height, 0)), self.fill, self.padding_mode
            )
        return F.crop(img, *self._get_param(img, self.size))


class RandomResizedCrop(BaseTransform):
    """Cuts out a share of the area within ``scale``, with width over height within ``ratio``, and resizes it."""

    def __init__(
        self,
        size: _Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size = F._pair(size)
        self.scale = _ordered("scale", scale)
        self.ratio = _ordered("ratio", ratio)
        self.interpolation = interpolation

    def _dynamic_get_param(self, image: Any, attempts: int = _ATTEMPTS) -> tuple[int, int, int, int]:
        full_width, full_height = F._size_of(image)
        for _ in range(attempts):
            width, height = _random_sides(full_width * full_height, self.scale, self.ratio)
            if 0 < width <= full_width and 0 < height <= full_height:
                return random.randint(0, full_height - height), random.randint(0, full_width - width), height, width
        height = min(full_height, round(full_width / self.ratio[0]))
        width = min(full_width, round(full_height * self.ratio[1]))
        return (full_height - height) // 2, (full_width - width) // 2, height, width

    def _apply_image(self, img: Any) -> Any:
        return F.resize(F.crop(img, *self._dynamic_get_param(img)), self.size, self.interpolation)


class RandomErasing(BaseTransform):
    """With the probability ``prob``, sets a rectangle to ``value``: a number, one for each channel, or ``"random"``.

    Its share of the area is within ``scale``, and its height over its width within ``ratio``.
    """

    def __init__(
        self,
        prob: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if isinstance(value, str) and value != "random":
            raise ValueError(f"The only text that value may be is 'random', but it is {value!r}.")
        self.prob = probability(prob)
        self.scale = _ordered("scale", scale, 1)
        self.ratio = _ordered("ratio", ratio)
        self.value = value
        self.inplace = inplace

    def _filling(self, img: Any, height: int, width: int) -> Any:
        is_tensor = F._is_tensor_image(img)
        if not isinstance(self.value, str):
            return sampan.to_tensor(self.value).astype(img.dtype).reshape([-1, 1, 1]) if is_tensor else self.value
        if is_tensor:
            shape = [img.shape[-3], height, width]
            return (sampan.randint(0, 256, shape) if img.dtype == sampan.uint8 else sampan.randn(shape)).astype(
                img.dtype
            )
        pixels = np.asarray(img)
        sizes = (height, width, *pixels.shape[2:])
        return np.random.randint(0, 256, sizes) if pixels.dtype == np.uint8 else np.random.normal(size=sizes)

    def _apply_image(self, img: Any) -> Any:
        if random.random() >= self.prob:
            return img
        full_width, full_height = F._size_of(img)
        for _ in range(_ATTEMPTS):
            height, width = _random_sides(full_width * full_height, self.scale, self.ratio)
            if height < full_height and width < full_width:
                top, left = np.random.randint(full_height - height + 1), np.random.randint(full_width - width + 1)
                return F.erase(img, top, left, height, width, self._filling(img, height, width), self.inplace)
        return img

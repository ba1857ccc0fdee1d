"""Transforms of colour."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from sampan.vision.transforms import functional as F
from sampan.vision.transforms.transforms import BaseTransform, Keys

__all__ = [
    "BrightnessTransform",
    "ColorJitter",
    "ContrastTransform",
    "Grayscale",
    "HueTransform",
    "SaturationTransform",
]

_Spread = float | Sequence[float]


def _range(name: str, value: _Spread) -> tuple[float, float] | None:
    """What to draw a factor from, or None if it would change nothing."""
    neutral, lowest, highest = (0, -0.5, 0.5) if name == "hue" else (1, 0, math.inf)
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, int | float):
        low, high = neutral - value if name == "hue" else max(neutral - value, 0), neutral + value
    elif isinstance(value, Sequence) and len(value) == 2:
        low, high = value
    else:
        raise TypeError(f"{name} must be a number or a pair, but is {value!r}.")
    if not lowest <= low <= high <= highest:
        raise ValueError(f"{name} must give a range within [{lowest}, {highest}], but is {value}.")
    return None if low == high == neutral else (low, high)


class BrightnessTransform(BaseTransform):
    """Scales the brightness by a random factor within ``value`` of 1, or between a pair."""

    def __init__(self, value: _Spread, keys: Keys = None) -> None:
        super().__init__(keys)
        self.value = _range("brightness", value)

    def _apply_image(self, img: Any) -> Any:
        return img if self.value is None else F.adjust_brightness(img, random.uniform(*self.value))


class ContrastTransform(BaseTransform):
    """Scales the contrast by a random factor within ``value`` of 1, or between a pair."""

    def __init__(self, value: _Spread, keys: Keys = None) -> None:
        super().__init__(keys)
        self.value = _range("contrast", value)

    def _apply_image(self, img: Any) -> Any:
        return img if self.value is None else F.adjust_contrast(img, random.uniform(*self.value))


class SaturationTransform(BaseTransform):
    """Scales the saturation by a random factor within ``value`` of 1, or between a pair."""

    def __init__(self, value: _Spread, keys: Keys = None) -> None:
        super().__init__(keys)
        self.value = _range("saturation", value)

    def _apply_image(self, img: Any) -> Any:
        return img if self.value is None else F.adjust_saturation(img, random.uniform(*self.value))


class HueTransform(BaseTransform):
    """Moves the hue by a random part of a turn: up to ``value`` either way, or between a pair."""

    def __init__(self, value: _Spread, keys: Keys = None) -> None:
        super().__init__(keys)
        self.value = _range("hue", value)

    def _apply_image(self, img: Any) -> Any:
        return img if self.value is None else F.adjust_hue(img, random.uniform(*self.value))


class ColorJitter(BaseTransform):
    """Changes brightness, contrast, saturation and hue as their own transforms do, in a random order."""

    def __init__(
        self,
        brightness: _Spread = 0,
        contrast: _Spread = 0,
        saturation: _Spread = 0,
        hue: _Spread = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.brightness = brightness
        self.contrast = contrast
        self.saturation = saturation
        self.hue = hue

    def _apply_image(self, img: Any) -> Any:
        steps = [BrightnessTransform(self.brightness), ContrastTransform(self.contrast)]
        steps += [SaturationTransform(self.saturation), HueTransform(self.hue)]
        random.shuffle(steps)
        for step in steps:
            img = step(img)
        return img


class Grayscale(BaseTransform):
    """Gives the luma of an RGB image, in one channel or in three."""

    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, img: Any) -> Any:
        return F.to_grayscale(img, self.num_output_channels)

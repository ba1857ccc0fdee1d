"""Random turns, affine maps and projections."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from sampan.vision.transforms import functional as F
from sampan.vision.transforms._framing import probability
from sampan.vision.transforms.transforms import BaseTransform, Keys

__all__ = ["RandomAffine", "RandomPerspective", "RandomRotation"]

_Degrees = float | Sequence[float]


def _angles(name: str, degrees: _Degrees, lengths: Sequence[int] = (2,)) -> Sequence[float]:
    degrees = degrees.tolist() if isinstance(degrees, np.ndarray) else degrees
    if isinstance(degrees, Sequence) and len(degrees) in lengths:
        return degrees
    if isinstance(degrees, Sequence) or degrees < 0:
        raise ValueError(f"{name} must be a number that is not negative, or a range, but is {degrees}.")
    return -degrees, degrees


class RandomRotation(BaseTransform):
    """Turns as ``rotate`` does, by up to ``degrees`` either way, or by an angle between a pair."""

    def __init__(
        self,
        degrees: _Degrees,
        interpolation: str = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: float | Sequence[float] = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees = _angles("degrees", degrees)
        self.interpolation = interpolation
        self.expand = expand
        self.center = center
        self.fill = fill

    def _apply_image(self, img: Any) -> Any:
        return F.rotate(img, random.uniform(*self.degrees), self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(BaseTransform):
    """Maps as ``affine`` does, with each amount drawn from its range.

    ``translate`` is the largest shifts, as shares of the width and height. Four ``shear`` are ranges along x and y.
    """

    def __init__(
        self,
        degrees: _Degrees,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: _Degrees | None = None,
        interpolation: str = "nearest",
        fill: float | Sequence[float] = 0,
        center: Sequence[float] | None = None,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if translate is not None and (len(translate) != 2 or not all(0 <= share <= 1 for share in translate)):
            raise ValueError(f"translate must be two shares from 0 to 1, but is {translate}.")
        if scale is not None and (len(scale) != 2 or min(scale) <= 0):
            raise ValueError(f"scale must be two positive numbers, but is {scale}.")
        self.degrees = _angles("degrees", degrees)
        self.translate = translate
        self.scale = scale
        self.shear = None if shear is None else _angles("shear", shear, (2, 4))
        self.interpolation = interpolation
        self.fill = fill
        self.center = center

    def _apply_image(self, img: Any) -> Any:
        angle = random.uniform(*self.degrees)
        reaches = [share * side for share, side in zip(self.translate or (), F._size_of(img), strict=False)]
        shift = [int(random.uniform(-reach, reach)) for reach in reaches] or [0, 0]
        scale = random.uniform(*self.scale) if self.scale else 1.0
        ranges = self.shear or ()
        shear = [random.uniform(*ranges[start : start + 2]) if start < len(ranges) else 0.0 for start in (0, 2)]
        return F.affine(img, angle, shift, scale, shear, self.interpolation, self.fill, self.center)


class RandomPerspective(BaseTransform):
    """With the probability ``prob``, pulls each corner in by up to ``distortion_scale`` of the way to the middle."""

    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: float | Sequence[float] = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if not 0 <= distortion_scale <= 1:
            raise AssertionError(f"distortion_scale must be from 0 to 1, but is {distortion_scale}.")
        self.prob = probability(prob)
        self.distortion_scale = distortion_scale
        self.interpolation = interpolation
        self.fill = fill

    def get_params(self, width: int, height: int, distortion_scale: float) -> tuple[list[list[int]], list[list[int]]]:
        """The corners, clockwise from the top left, and where each is to go."""

        def pulled(place: int, side: int) -> int:
            reach = int(distortion_scale * (side // 2)) + 1
            return int(random.uniform(side - reach, side) if place else random.uniform(0, reach))

        corners = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
        return corners, [[pulled(x, width), pulled(y, height)] for x, y in corners]

    def _apply_image(self, img: Any) -> Any:
        if random.random() >= self.prob:
            return img
        return F.perspective(
            img, *self.get_params(*F._size_of(img), self.distortion_scale), self.interpolation, self.fill
        )

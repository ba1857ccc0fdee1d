"""SqueezeNet (Iandola et al., 2016)."""

from __future__ import annotations

from typing import Any

import sampan
from sampan import nn
from sampan._core import Tensor
from sampan.nn import functional as F
from sampan.vision.models._pretrained import with_weights

__all__ = ["SqueezeNet", "squeezenet1_0", "squeezenet1_1"]

_SQUEEZED = (16, 16, 32, 32, 48, 48, 64, 64)  # each fire module gives eight times as many channels
_POOLS_AFTER = {"1.0": (3, 7), "1.1": (2, 4)}


class MakeFireConv(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int, size: int) -> None:
        super().__init__()
        self._conv = nn.Conv2D(in_channels, out_channels, size, padding=size // 2)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self._conv(x))


class MakeFire(nn.Layer):
    def __init__(self, in_channels: int, squeezed: int) -> None:
        super().__init__()
        self._conv = MakeFireConv(in_channels, squeezed, 1)
        self._conv_path1 = MakeFireConv(squeezed, 4 * squeezed, 1)
        self._conv_path2 = MakeFireConv(squeezed, 4 * squeezed, 3)

    def forward(self, inputs: Tensor) -> Tensor:
        x = self._conv(inputs)
        return sampan.concat([self._conv_path1(x), self._conv_path2(x)], 1)


class SqueezeNet(nn.Layer):
    """Eight fire modules. ``version`` is ``"1.0"``, or ``"1.1"``, which pools earlier and so costs less."""

    def __init__(self, version: str, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        if version not in _POOLS_AFTER:
            raise AssertionError(f"SqueezeNet: version must be '1.0' or '1.1', but is {version!r}.")
        self.version = version
        self.num_classes = num_classes
        self.with_pool = with_pool
        channels, size, padding = (96, 7, 0) if version == "1.0" else (64, 3, 1)
        self._conv = nn.Conv2D(3, channels, size, 2, padding)
        self._pool = nn.MaxPool2D(3, 2)
        for index, squeezed in enumerate(_SQUEEZED, 1):
            self.add_sublayer(f"_conv{index}", MakeFire(channels, squeezed))
            channels = 8 * squeezed
        self._drop = nn.Dropout(0.5, mode="downscale_in_infer")
        if num_classes > 0:
            self._conv9 = nn.Conv2D(channels, num_classes, 1)
        self._avg_pool = nn.AdaptiveAvgPool2D(1)

    def forward(self, inputs: Tensor) -> Tensor:
        x: Tensor = self._pool(F.relu(self._conv(inputs)))
        for index in range(1, len(_SQUEEZED) + 1):
            x = getattr(self, f"_conv{index}")(x)
            if index in _POOLS_AFTER[self.version]:
                x = self._pool(x)
        if self.num_classes > 0:
            x = self._conv9(self._drop(x))
        return self._avg_pool(F.relu(x)).flatten(1) if self.with_pool else x


def squeezenet1_0(pretrained: bool = False, **kwargs: Any) -> SqueezeNet:
    """Build ``SqueezeNet`` 1.0."""
    return with_weights(SqueezeNet("1.0", **kwargs), "squeezenet1_0", pretrained)


def squeezenet1_1(pretrained: bool = False, **kwargs: Any) -> SqueezeNet:
    """Build ``SqueezeNet`` 1.1."""
    return with_weights(SqueezeNet("1.1", **kwargs), "squeezenet1_1", pretrained)

"""MobileNetV2 (Sandler et al., 2018)."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from sampan import nn
from sampan._core import Tensor
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import _make_divisible
from sampan.vision.ops import ConvNormActivation

__all__ = ["MobileNetV2", "mobilenet_v2"]

# The paper's table 2: expansion, channels, repeats and first stride.
_STAGES = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1))


class InvertedResidual(nn.Layer):
    """Widens the channels, filters each, and narrows them. The input is added where it has the same shape."""

    def __init__(
        self,
        inp: int,
        oup: int,
        stride: int,
        expand_ratio: float,
        norm_layer: Callable[[int], nn.Layer] = nn.BatchNorm2D,
    ) -> None:
        super().__init__()
        self.stride = stride
        self.use_res_connect = stride == 1 and inp == oup
        hidden = round(inp * expand_ratio)
        unit = functools.partial(ConvNormActivation, norm_layer=norm_layer, activation_layer=nn.ReLU6)
        self.conv = nn.Sequential(
            *([] if expand_ratio == 1 else [unit(inp, hidden, 1)]),
            unit(hidden, hidden, 3, stride, groups=hidden),
            nn.Conv2D(hidden, oup, 1, bias_attr=False),
            norm_layer(oup),
        )

    def forward(self, x: Tensor) -> Any:
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNetV2(nn.Layer):
    """Seventeen inverted residual blocks, with ``scale`` times the paper's channels."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.with_pool = with_pool
        self.last_channel = _make_divisible(1280 * max(1.0, scale))
        channels = _make_divisible(32 * scale)
        self.features = nn.Sequential(ConvNormActivation(3, channels, stride=2, activation_layer=nn.ReLU6))
        for expansion, width, repeats, first_stride in _STAGES:
            for stride in [first_stride] + [1] * (repeats - 1):
                before, channels = channels, _make_divisible(width * scale)
                self.features.append(InvertedResidual(before, channels, stride, expansion))
        self.features.append(ConvNormActivation(channels, self.last_channel, 1, activation_layer=nn.ReLU6))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.last_channel, num_classes))

    def forward(self, x: Tensor) -> Any:
        x = self.features(x)
        if self.with_pool:
            x = self.pool2d_avg(x)
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def mobilenet_v2(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV2:
    """Build a ``MobileNetV2``."""
    return with_weights(MobileNetV2(scale, **kwargs), f"mobilenet_v2_x{float(scale)}", pretrained)

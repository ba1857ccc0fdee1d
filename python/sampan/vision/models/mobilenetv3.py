"""MobileNetV3 (Howard et al., 2019)."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sampan import nn
from sampan._core import Tensor
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import _make_divisible
from sampan.vision.ops import ConvNormActivation

__all__ = ["MobileNetV3Large", "MobileNetV3Small", "mobilenet_v3_large", "mobilenet_v3_small"]


class _Row(NamedTuple):
    """A block, as in the paper's tables 1 and 2."""

    kernel: int
    expanded: int
    out: int
    excites: bool
    activation: Callable[[], nn.Layer]
    stride: int


_LARGE = (
    _Row(3, 16, 16, False, nn.ReLU, 1),
    _Row(3, 64, 24, False, nn.ReLU, 2),
    _Row(3, 72, 24, False, nn.ReLU, 1),
    _Row(5, 72, 40, True, nn.ReLU, 2),
    _Row(5, 120, 40, True, nn.ReLU, 1),
    _Row(5, 120, 40, True, nn.ReLU, 1),
    _Row(3, 240, 80, False, nn.Hardswish, 2),
    _Row(3, 200, 80, False, nn.Hardswish, 1),
    _Row(3, 184, 80, False, nn.Hardswish, 1),
    _Row(3, 184, 80, False, nn.Hardswish, 1),
    _Row(3, 480, 112, True, nn.Hardswish, 1),
    _Row(3, 672, 112, True, nn.Hardswish, 1),
    _Row(5, 672, 160, True, nn.Hardswish, 2),
    _Row(5, 960, 160, True, nn.Hardswish, 1),
    _Row(5, 960, 160, True, nn.Hardswish, 1),
)
_SMALL = (
    _Row(3, 16, 16, True, nn.ReLU, 2),
    _Row(3, 72, 24, False, nn.ReLU, 2),
    _Row(3, 88, 24, False, nn.ReLU, 1),
    _Row(5, 96, 40, True, nn.Hardswish, 2),
    _Row(5, 240, 40, True, nn.Hardswish, 1),
    _Row(5, 240, 40, True, nn.Hardswish, 1),
    _Row(5, 120, 48, True, nn.Hardswish, 1),
    _Row(5, 144, 48, True, nn.Hardswish, 1),
    _Row(5, 288, 96, True, nn.Hardswish, 2),
    _Row(5, 576, 96, True, nn.Hardswish, 1),
    _Row(5, 576, 96, True, nn.Hardswish, 1),
)

_unit = functools.partial(ConvNormActivation, norm_layer=functools.partial(nn.BatchNorm2D, momentum=0.99, epsilon=1e-3))


class SqueezeExcitation(nn.Layer):
    """Scales each channel by a gate that is computed from the means of all."""

    def __init__(
        self,
        input_channels: int,
        squeeze_channels: int,
        activation: Callable[[], nn.Layer] = nn.ReLU,
        scale_activation: Callable[[], nn.Layer] = nn.Sigmoid,
    ) -> None:
        super().__init__()
        self.avgpool = nn.AdaptiveAvgPool2D(1)
        self.fc1 = nn.Conv2D(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2D(squeeze_channels, input_channels, 1)
        self.activation = activation()
        self.scale_activation = scale_activation()

    def forward(self, input: Tensor) -> Any:
        return input * self.scale_activation(self.fc2(self.activation(self.fc1(self.avgpool(input)))))


class InvertedResidual(nn.Sequential):
    def __init__(self, channels: int, row: _Row) -> None:
        super().__init__()
        wide = row.expanded
        self.use_res_connect = row.stride == 1 and channels == row.out
        if wide != channels:
            self.expand_conv = _unit(channels, wide, 1, activation_layer=row.activation)
        self.bottleneck_conv = _unit(wide, wide, row.kernel, row.stride, groups=wide, activation_layer=row.activation)
        if row.excites:
            self.mid_se = SqueezeExcitation(wide, _make_divisible(wide // 4), scale_activation=nn.Hardsigmoid)
        self.linear_conv = _unit(wide, row.out, 1, activation_layer=None)

    def forward(self, input: Tensor) -> Any:
        out = super().forward(input)
        return input + out if self.use_res_connect else out


class MobileNetV3(nn.Layer):
    def __init__(self, rows: Sequence[_Row], hidden: int, scale: float, num_classes: int, with_pool: bool) -> None:
        super().__init__()
        self.scale = scale
        self.num_classes = num_classes
        self.with_pool = with_pool
        self.last_channel = _make_divisible(hidden * scale)
        self.firstconv_in_channels = channels = _make_divisible(16 * scale)
        self.conv = _unit(3, channels, 3, stride=2, activation_layer=nn.Hardswish)
        self.blocks = nn.Sequential()
        for row in rows:
            row = row._replace(expanded=_make_divisible(row.expanded * scale), out=_make_divisible(row.out * scale))
            self.blocks.append(InvertedResidual(channels, row))
            channels = row.out
        self.lastconv_in_channels = channels
        self.lastconv_out_channels = 6 * channels
        self.lastconv = _unit(channels, 6 * channels, 1, activation_layer=nn.Hardswish)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Linear(6 * channels, self.last_channel),
                nn.Hardswish(),
                nn.Dropout(0.2),
                nn.Linear(self.last_channel, num_classes),
            )

    def forward(self, x: Tensor) -> Any:
        x = self.lastconv(self.blocks(self.conv(x)))
        if self.with_pool:
            x = self.avgpool(x)
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


class MobileNetV3Large(MobileNetV3):
    """Fifteen inverted residual blocks, with ``scale`` times the paper's channels."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_LARGE, 1280, scale, num_classes, with_pool)


class MobileNetV3Small(MobileNetV3):
    """Eleven inverted residual blocks, with ``scale`` times the paper's channels."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_SMALL, 1024, scale, num_classes, with_pool)


def mobilenet_v3_large(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Large:
    """Build a ``MobileNetV3Large``."""
    return with_weights(MobileNetV3Large(scale, **kwargs), f"mobilenet_v3_large_x{float(scale)}", pretrained)


def mobilenet_v3_small(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Small:
    """Build a ``MobileNetV3Small``."""
    return with_weights(MobileNetV3Small(scale, **kwargs), f"mobilenet_v3_small_x{float(scale)}", pretrained)

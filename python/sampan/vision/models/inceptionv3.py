"""Inception v3 (Szegedy et al., 2015)."""

from __future__ import annotations

import math
from typing import Any

import sampan
from sampan import nn
from sampan._core import Tensor
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import uniform_within
from sampan.vision.ops import ConvNormActivation

__all__ = ["InceptionV3", "inception_v3"]


def _halving(in_channels: int, out_channels: int) -> ConvNormActivation:
    return ConvNormActivation(in_channels, out_channels, 3, stride=2, padding=0)


def _smoothing() -> nn.AvgPool2D:
    return nn.AvgPool2D(3, 1, padding=1, exclusive=False)


class InceptionStem(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            ("conv_1a_3x3", _halving(3, 32)),
            ("conv_2a_3x3", ConvNormActivation(32, 32, 3, padding=0)),
            ("conv_2b_3x3", ConvNormActivation(32, 64, 3)),
            ("max_pool", nn.MaxPool2D(3, 2)),
            ("conv_3b_1x1", ConvNormActivation(64, 80, 1)),
            ("conv_4a_3x3", ConvNormActivation(80, 192, 3, padding=0)),
        )

    def forward(self, input: Tensor) -> Any:
        return self.max_pool(super().forward(input))


class InceptionA(nn.Layer):
    def __init__(self, num_channels: int, pool_features: int) -> None:
        super().__init__()
        self.branch1x1 = ConvNormActivation(num_channels, 64, 1)
        self.branch5x5_1 = ConvNormActivation(num_channels, 48, 1)
        self.branch5x5_2 = ConvNormActivation(48, 64, 5)
        self.branch3x3dbl_1 = ConvNormActivation(num_channels, 64, 1)
        self.branch3x3dbl_2 = ConvNormActivation(64, 96, 3)
        self.branch3x3dbl_3 = ConvNormActivation(96, 96, 3)
        self.branch_pool = _smoothing()
        self.branch_pool_conv = ConvNormActivation(num_channels, pool_features, 1)

    def forward(self, x: Tensor) -> Tensor:
        wide = self.branch5x5_2(self.branch5x5_1(x))
        double = self.branch3x3dbl_3(self.branch3x3dbl_2(self.branch3x3dbl_1(x)))
        return sampan.concat([self.branch1x1(x), wide, double, self.branch_pool_conv(self.branch_pool(x))], 1)


class InceptionB(nn.Layer):
    def __init__(self, num_channels: int) -> None:
        super().__init__()
        self.branch3x3 = _halving(num_channels, 384)
        self.branch3x3dbl_1 = ConvNormActivation(num_channels, 64, 1)
        self.branch3x3dbl_2 = ConvNormActivation(64, 96, 3)
        self.branch3x3dbl_3 = _halving(96, 96)
        self.branch_pool = nn.MaxPool2D(3, 2)

    def forward(self, x: Tensor) -> Tensor:
        double = self.branch3x3dbl_3(self.branch3x3dbl_2(self.branch3x3dbl_1(x)))
        return sampan.concat([self.branch3x3(x), double, self.branch_pool(x)], 1)


class InceptionC(nn.Layer):
    def __init__(self, num_channels: int, channels_7x7: int) -> None:
        super().__init__()
        inner = channels_7x7
        self.branch1x1 = ConvNormActivation(num_channels, 192, 1)
        self.branch7x7_1 = ConvNormActivation(num_channels, inner, 1)
        self.branch7x7_2 = ConvNormActivation(inner, inner, (1, 7))
        self.branch7x7_3 = ConvNormActivation(inner, 192, (7, 1))
        self.branch7x7dbl_1 = ConvNormActivation(num_channels, inner, 1)
        self.branch7x7dbl_2 = ConvNormActivation(inner, inner, (7, 1))
        self.branch7x7dbl_3 = ConvNormActivation(inner, inner, (1, 7))
        self.branch7x7dbl_4 = ConvNormActivation(inner, inner, (7, 1))
        self.branch7x7dbl_5 = ConvNormActivation(inner, 192, (1, 7))
        self.branch_pool = _smoothing()
        self.branch_pool_conv = ConvNormActivation(num_channels, 192, 1)

    def forward(self, x: Tensor) -> Tensor:
        single = self.branch7x7_3(self.branch7x7_2(self.branch7x7_1(x)))
        double = self.branch7x7dbl_3(self.branch7x7dbl_2(self.branch7x7dbl_1(x)))
        double = self.branch7x7dbl_5(self.branch7x7dbl_4(double))
        return sampan.concat([self.branch1x1(x), single, double, self.branch_pool_conv(self.branch_pool(x))], 1)


class InceptionD(nn.Layer):
    def __init__(self, num_channels: int) -> None:
        super().__init__()
        self.branch3x3_1 = ConvNormActivation(num_channels, 192, 1)
        self.branch3x3_2 = _halving(192, 320)
        self.branch7x7x3_1 = ConvNormActivation(num_channels, 192, 1)
        self.branch7x7x3_2 = ConvNormActivation(192, 192, (1, 7))
        self.branch7x7x3_3 = ConvNormActivation(192, 192, (7, 1))
        self.branch7x7x3_4 = _halving(192, 192)
        self.branch_pool = nn.MaxPool2D(3, 2)

    def forward(self, x: Tensor) -> Tensor:
        wide = self.branch7x7x3_4(self.branch7x7x3_3(self.branch7x7x3_2(self.branch7x7x3_1(x))))
        return sampan.concat([self.branch3x3_2(self.branch3x3_1(x)), wide, self.branch_pool(x)], 1)


class InceptionE(nn.Layer):
    def __init__(self, num_channels: int) -> None:
        super().__init__()
        self.branch1x1 = ConvNormActivation(num_channels, 320, 1)
        self.branch3x3_1 = ConvNormActivation(num_channels, 384, 1)
        self.branch3x3_2a = ConvNormActivation(384, 384, (1, 3))
        self.branch3x3_2b = ConvNormActivation(384, 384, (3, 1))
        self.branch3x3dbl_1 = ConvNormActivation(num_channels, 448, 1)
        self.branch3x3dbl_2 = ConvNormActivation(448, 384, 3)
        self.branch3x3dbl_3a = ConvNormActivation(384, 384, (1, 3))
        self.branch3x3dbl_3b = ConvNormActivation(384, 384, (3, 1))
        self.branch_pool = _smoothing()
        self.branch_pool_conv = ConvNormActivation(num_channels, 192, 1)

    def forward(self, x: Tensor) -> Tensor:
        single = self.branch3x3_1(x)
        double = self.branch3x3dbl_2(self.branch3x3dbl_1(x))
        branches = [self.branch1x1(x), self.branch3x3_2a(single), self.branch3x3_2b(single)]
        branches += [self.branch3x3dbl_3a(double), self.branch3x3dbl_3b(double)]
        return sampan.concat([*branches, self.branch_pool_conv(self.branch_pool(x))], 1)


class InceptionV3(nn.Layer):
    """Eleven inception modules with factorised convolutions, for images of 75 by 75 or more."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.with_pool = with_pool
        self.inception_stem = InceptionStem()
        blocks = [InceptionA(192, 32), InceptionA(256, 64), InceptionA(288, 64), InceptionB(288)]
        blocks += [InceptionC(768, inner) for inner in (128, 160, 160, 192)]
        self.inception_block_list = nn.LayerList([*blocks, InceptionD(768), InceptionE(1280), InceptionE(2048)])
        if with_pool:
            self.avg_pool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.dropout = nn.Dropout(0.2, mode="downscale_in_infer")
            self.fc = nn.Linear(2048, num_classes, uniform_within(1 / math.sqrt(2048)))

    def forward(self, x: Tensor) -> Any:
        x = self.inception_stem(x)
        for block in self.inception_block_list:
            x = block(x)
        if self.with_pool:
            x = self.avg_pool(x)
        return self.fc(self.dropout(x.flatten(1))) if self.num_classes > 0 else x


def inception_v3(pretrained: bool = False, **kwargs: Any) -> InceptionV3:
    """Build an ``InceptionV3``."""
    return with_weights(InceptionV3(**kwargs), "inception_v3", pretrained)

"""GoogLeNet (Szegedy et al., 2014), with its activations where Paddle's weights expect them."""

from __future__ import annotations

import math
from typing import Any

import sampan
from sampan import nn
from sampan._core import Tensor
from sampan.nn import functional as F
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import uniform_within

__all__ = ["GoogLeNet", "googlenet"]


class ConvLayer(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int, size: int, stride: int = 1) -> None:
        super().__init__()
        self._conv = nn.Conv2D(in_channels, out_channels, size, stride, size // 2, bias_attr=False)

    def forward(self, inputs: Tensor) -> Any:
        return self._conv(inputs)


class Inception(nn.Layer):
    """The arguments after the first are the columns of the paper's table 1."""

    def __init__(
        self, channels: int, ones: int, reduce3: int, threes: int, reduce5: int, fives: int, pooled: int
    ) -> None:
        super().__init__()
        self._conv1 = ConvLayer(channels, ones, 1)
        self._conv3r = ConvLayer(channels, reduce3, 1)
        self._conv3 = ConvLayer(reduce3, threes, 3)
        self._conv5r = ConvLayer(channels, reduce5, 1)
        self._conv5 = ConvLayer(reduce5, fives, 5)
        self._pool = nn.MaxPool2D(3, 1, padding=1)
        self._convprj = ConvLayer(channels, pooled, 1)

    def forward(self, x: Tensor) -> Tensor:
        branches = [self._conv1(x), self._conv3(self._conv3r(x)), self._conv5(self._conv5r(x))]
        return F.relu(sampan.concat([*branches, self._convprj(self._pool(x))], 1))


def _linear(in_features: int, out_features: int, fan: int = 1024) -> nn.Linear:
    return nn.Linear(in_features, out_features, uniform_within(math.sqrt(3 / fan)))


class GoogLeNet(nn.Layer):
    """Nine inception modules, for images of 224 by 224. It returns the scores, then those of two auxiliary heads."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.with_pool = with_pool
        self._conv = ConvLayer(3, 64, 7, 2)
        self._pool = nn.MaxPool2D(3, 2)
        self._conv_1 = ConvLayer(64, 64, 1)
        self._conv_2 = ConvLayer(64, 192, 3)
        self._ince3a = Inception(192, 64, 96, 128, 16, 32, 32)
        self._ince3b = Inception(256, 128, 128, 192, 32, 96, 64)
        self._ince4a = Inception(480, 192, 96, 208, 16, 48, 64)
        self._ince4b = Inception(512, 160, 112, 224, 24, 64, 64)
        self._ince4c = Inception(512, 128, 128, 256, 24, 64, 64)
        self._ince4d = Inception(512, 112, 144, 288, 32, 64, 64)
        self._ince4e = Inception(528, 256, 160, 320, 32, 128, 128)
        self._ince5a = Inception(832, 256, 160, 320, 32, 128, 128)
        self._ince5b = Inception(832, 384, 192, 384, 48, 128, 128)
        if with_pool:
            self._pool_5 = nn.AdaptiveAvgPool2D(1)
            self._pool_o1 = nn.AvgPool2D(5, 3)
            self._pool_o2 = nn.AvgPool2D(5, 3)
        if num_classes > 0:
            self._drop = nn.Dropout(0.4, mode="downscale_in_infer")
            self._fc_out = _linear(1024, num_classes)
            self._conv_o1 = ConvLayer(512, 128, 1)
            self._fc_o1 = _linear(1152, 1024, fan=2048)
            self._drop_o1 = nn.Dropout(0.7, mode="downscale_in_infer")
            self._out1 = _linear(1024, num_classes)
            self._conv_o2 = ConvLayer(528, 128, 1)
            self._fc_o2 = _linear(1152, 1024, fan=2048)
            self._drop_o2 = nn.Dropout(0.7, mode="downscale_in_infer")
            self._out2 = _linear(1024, num_classes)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self._pool(self._conv_2(self._conv_1(self._pool(self._conv(inputs)))))
        early = self._ince4a(self._pool(self._ince3b(self._ince3a(x))))
        middle = self._ince4d(self._ince4c(self._ince4b(early)))
        late = self._ince5b(self._ince5a(self._pool(self._ince4e(middle))))
        if self.with_pool:
            late, early, middle = self._pool_5(late), self._pool_o1(early), self._pool_o2(middle)
        if self.num_classes > 0:
            late = self._fc_out(self._drop(late).flatten(1))
            early = self._out1(self._drop_o1(F.relu(self._fc_o1(self._conv_o1(early).flatten(1)))))
            middle = self._out2(self._drop_o2(self._fc_o2(self._conv_o2(middle).flatten(1))))
        return late, early, middle


def googlenet(pretrained: bool = False, **kwargs: Any) -> GoogLeNet:
    """Build a ``GoogLeNet``."""
    return with_weights(GoogLeNet(**kwargs), "googlenet", pretrained)

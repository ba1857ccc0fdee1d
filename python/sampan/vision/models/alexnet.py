"""AlexNet, in its form for one device (Krizhevsky, 2014)."""

from __future__ import annotations

import math
from typing import Any

from sampan import nn
from sampan._core import Tensor
from sampan.nn import functional as F
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import uniform_within

__all__ = ["AlexNet", "alexnet"]


def _conv(in_channels: int, out_channels: int, size: int, stride: int, padding: int) -> nn.Conv2D:
    start = uniform_within(1 / math.sqrt(in_channels * size * size))
    return nn.Conv2D(in_channels, out_channels, size, stride, padding, weight_attr=start, bias_attr=start)


class ConvPoolLayer(nn.Layer):
    def __init__(self, conv: nn.Conv2D) -> None:
        super().__init__()
        self.relu = nn.ReLU()
        self._conv = conv
        self._pool = nn.MaxPool2D(3, 2)

    def forward(self, inputs: Tensor) -> Any:
        return self._pool(self.relu(self._conv(inputs)))


class AlexNet(nn.Layer):
    """Five convolutions and three linear layers, for images of 224 by 224."""

    def __init__(self, num_classes: int = 1000) -> None:
        super().__init__()
        self.num_classes = num_classes
        self._conv1 = ConvPoolLayer(_conv(3, 64, 11, 4, 2))
        self._conv2 = ConvPoolLayer(_conv(64, 192, 5, 1, 2))
        self._conv3 = _conv(192, 384, 3, 1, 1)
        self._conv4 = _conv(384, 256, 3, 1, 1)
        self._conv5 = ConvPoolLayer(_conv(256, 256, 3, 1, 1))
        if num_classes > 0:
            features = 256 * 6 * 6
            start = uniform_within(1 / math.sqrt(features))
            self._drop1 = nn.Dropout(0.5, mode="downscale_in_infer")
            self._fc6 = nn.Linear(features, 4096, start, start)
            self._drop2 = nn.Dropout(0.5, mode="downscale_in_infer")
            self._fc7 = nn.Linear(4096, 4096, start, start)
            self._fc8 = nn.Linear(4096, num_classes, start, start)

    def forward(self, inputs: Tensor) -> Any:
        x = self._conv2(self._conv1(inputs))
        x = self._conv5(F.relu(self._conv4(F.relu(self._conv3(x)))))
        if self.num_classes > 0:
            x = F.relu(self._fc6(self._drop1(x.flatten(1))))
            x = self._fc8(F.relu(self._fc7(self._drop2(x))))
        return x


def alexnet(pretrained: bool = False, **kwargs: Any) -> AlexNet:
    """Build an ``AlexNet``."""
    return with_weights(AlexNet(**kwargs), "alexnet", pretrained)

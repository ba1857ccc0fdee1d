"""DenseNet (Huang et al., 2016)."""

from __future__ import annotations

import math
from typing import Any

import sampan
from sampan import nn
from sampan._core import Tensor
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import uniform_within

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201", "densenet264"]

# By depth: the stem's channels, the channels that each layer adds, and the layers of each block.
_SIZES = {
    121: (64, 32, (6, 12, 24, 16)),
    161: (96, 48, (6, 12, 36, 24)),
    169: (64, 32, (6, 12, 32, 32)),
    201: (64, 32, (6, 12, 48, 32)),
    264: (64, 32, (6, 12, 64, 48)),
}


class ConvBNLayer(nn.Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self._conv = nn.Conv2D(3, channels, 7, stride=2, padding=3, bias_attr=False)
        self._batch_norm = nn.BatchNorm(channels, act="relu")

    def forward(self, input: Tensor) -> Any:
        return self._batch_norm(self._conv(input))


class BNACConvLayer(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int, size: int) -> None:
        super().__init__()
        self._batch_norm = nn.BatchNorm(in_channels, act="relu")
        self._conv = nn.Conv2D(in_channels, out_channels, size, padding=size // 2, bias_attr=False)

    def forward(self, input: Tensor) -> Any:
        return self._conv(self._batch_norm(input))


class DenseLayer(nn.Layer):
    def __init__(self, num_channels: int, growth_rate: int, bn_size: int, dropout: float) -> None:
        super().__init__()
        self.bn_ac_func1 = BNACConvLayer(num_channels, bn_size * growth_rate, 1)
        self.bn_ac_func2 = BNACConvLayer(bn_size * growth_rate, growth_rate, 3)
        self.dropout_func = nn.Dropout(dropout, mode="downscale_in_infer") if dropout else None

    def forward(self, input: Tensor) -> Tensor:
        grown = self.bn_ac_func2(self.bn_ac_func1(input))
        return sampan.concat([input, grown if self.dropout_func is None else self.dropout_func(grown)], 1)


class DenseBlock(nn.Sequential):
    def __init__(
        self, num_channels: int, num_layers: int, bn_size: int, growth_rate: int, dropout: float, name: str
    ) -> None:
        super().__init__()
        for index in range(num_layers):
            layer = DenseLayer(num_channels + index * growth_rate, growth_rate, bn_size, dropout)
            self.add_sublayer(f"{name}_{index + 1}", layer)


class TransitionLayer(nn.Layer):
    def __init__(self, num_channels: int, num_output_features: int) -> None:
        super().__init__()
        self.conv_ac_func = BNACConvLayer(num_channels, num_output_features, 1)
        self.pool2d_avg = nn.AvgPool2D(2, 2)

    def forward(self, input: Tensor) -> Any:
        return self.pool2d_avg(self.conv_ac_func(input))


class DenseNet(nn.Layer):
    """Four blocks in which each layer reads all earlier ones, through a bottleneck ``bn_size`` times what it adds."""

    def __init__(
        self, layers: int = 121, bn_size: int = 4, dropout: float = 0.0, num_classes: int = 1000, with_pool: bool = True
    ) -> None:
        super().__init__()
        if layers not in _SIZES:
            raise AssertionError(f"DenseNet: layers must be one of {list(_SIZES)}, but is {layers!r}.")
        channels, growth, counts = _SIZES[layers]
        self.num_classes = num_classes
        self.with_pool = with_pool
        self.conv1_func = ConvBNLayer(channels)
        self.pool2d_max = nn.MaxPool2D(3, 2, padding=1)
        self._stages: list[nn.Layer] = []
        for stage, count in enumerate(counts, 2):
            block = DenseBlock(channels, count, bn_size, growth, dropout, f"conv{stage}")
            self._stages.append(self.add_sublayer(f"db_conv_{stage}", block))
            channels += count * growth
            if stage <= len(counts):
                self._stages.append(self.add_sublayer(f"tr_conv{stage}_blk", TransitionLayer(channels, channels // 2)))
                channels //= 2
        self.batch_norm = nn.BatchNorm(channels, act="relu")
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.out = nn.Linear(channels, num_classes, uniform_within(1 / math.sqrt(channels)))

    def forward(self, input: Tensor) -> Any:
        x = self.pool2d_max(self.conv1_func(input))
        for stage in self._stages:
            x = stage(x)
        x = self.batch_norm(x)
        if self.with_pool:
            x = self.pool2d_avg(x)
        return self.out(x.flatten(1)) if self.num_classes > 0 else x


def densenet121(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """Build the ``DenseNet`` of 121 layers."""
    return with_weights(DenseNet(121, **kwargs), "densenet121", pretrained)


def densenet161(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """Build the ``DenseNet`` of 161 layers."""
    return with_weights(DenseNet(161, **kwargs), "densenet161", pretrained)


def densenet169(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """Build the ``DenseNet`` of 169 layers."""
    return with_weights(DenseNet(169, **kwargs), "densenet169", pretrained)


def densenet201(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """Build the ``DenseNet`` of 201 layers."""
    return with_weights(DenseNet(201, **kwargs), "densenet201", pretrained)


def densenet264(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """Build the ``DenseNet`` of 264 layers."""
    return with_weights(DenseNet(264, **kwargs), "densenet264", pretrained)

"""ResNet (He et al., 2015), ResNeXt (Xie et al., 2016) and Wide ResNet (Zagoruyko and Komodakis, 2016)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan import nn
from sampan._core import Tensor
from sampan.vision.models._pretrained import with_weights

__all__ = [
    "ResNet",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "resnext50_32x4d",
    "resnext50_64x4d",
    "resnext101_32x4d",
    "resnext101_64x4d",
    "resnext152_32x4d",
    "resnext152_64x4d",
    "wide_resnet50_2",
    "wide_resnet101_2",
]

_BLOCKS_PER_STAGE = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


class BasicBlock(nn.Layer):
    """Two 3x3 convolutions, added to the input, or to ``downsample`` of it."""

    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = None,
    ) -> None:
        super().__init__()
        if dilation > 1:
            raise NotImplementedError(f"BasicBlock has no dilation, but got {dilation}.")
        norm_layer = norm_layer or nn.BatchNorm2D
        self.conv1 = nn.Conv2D(inplanes, planes, 3, stride, padding=1, bias_attr=False)
        self.bn1 = norm_layer(planes)
        self.relu = nn.ReLU()
        self.conv2 = nn.Conv2D(planes, planes, 3, padding=1, bias_attr=False)
        self.bn2 = norm_layer(planes)
        self.downsample = downsample
        self.stride = stride

    def forward(self, x: Tensor) -> Any:
        out = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(out + (x if self.downsample is None else self.downsample(x)))


class BottleneckBlock(nn.Layer):
    """A narrow 3x3 convolution between two of 1x1, added to the input, or to ``downsample`` of it."""

    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = None,
    ) -> None:
        super().__init__()
        norm_layer = norm_layer or nn.BatchNorm2D
        width = int(planes * base_width / 64) * groups
        self.conv1 = nn.Conv2D(inplanes, width, 1, bias_attr=False)
        self.bn1 = norm_layer(width)
        self.conv2 = nn.Conv2D(width, width, 3, stride, dilation, dilation, groups, bias_attr=False)
        self.bn2 = norm_layer(width)
        self.conv3 = nn.Conv2D(width, planes * self.expansion, 1, bias_attr=False)
        self.bn3 = norm_layer(planes * self.expansion)
        self.relu = nn.ReLU()
        self.downsample = downsample
        self.stride = stride

    def forward(self, x: Tensor) -> Any:
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.bn3(self.conv3(self.relu(self.bn2(self.conv2(out)))))
        return self.relu(out + (x if self.downsample is None else self.downsample(x)))


class ResNet(nn.Layer):
    """Four stages of ``block``. A bottleneck of the first stage has ``groups`` groups of ``width`` channels."""

    def __init__(
        self,
        block: type[BasicBlock | BottleneckBlock],
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__()
        if depth not in _BLOCKS_PER_STAGE:
            raise KeyError(f"ResNet: depth must be one of {list(_BLOCKS_PER_STAGE)}, but is {depth!r}.")
        counts = _BLOCKS_PER_STAGE[depth]
        self.groups = groups
        self.base_width = width
        self.num_classes = num_classes
        self.with_pool = with_pool
        self._norm_layer = nn.BatchNorm2D
        self.inplanes = 64
        self.dilation = 1

        self.conv1 = nn.Conv2D(3, self.inplanes, 7, stride=2, padding=3, bias_attr=False)
        self.bn1 = self._norm_layer(self.inplanes)
        self.relu = nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, padding=1)
        self.layer1 = self._make_layer(block, 64, counts[0])
        self.layer2 = self._make_layer(block, 128, counts[1], stride=2)
        self.layer3 = self._make_layer(block, 256, counts[2], stride=2)
        self.layer4 = self._make_layer(block, 512, counts[3], stride=2)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((1, 1))
        if num_classes > 0:
            self.fc = nn.Linear(self.inplanes, num_classes)

    def _make_layer(
        self, block: type[BasicBlock | BottleneckBlock], planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        """The next stage. With `dilate`, the stride becomes a dilation of the later ones."""
        dilation, norm = self.dilation, self._norm_layer
        if dilate:
            self.dilation, stride = dilation * stride, 1
        before, after = self.inplanes, planes * block.expansion
        self.inplanes = after
        shortcut = None
        if stride != 1 or before != after:
            shortcut = nn.Sequential(nn.Conv2D(before, after, 1, stride, bias_attr=False), norm(after))
        first = block(before, planes, stride, shortcut, self.groups, self.base_width, dilation, norm)
        shared: dict[str, Any] = {"groups": self.groups, "base_width": self.base_width, "norm_layer": norm}
        return nn.Sequential(first, *(block(after, planes, **shared) for _ in range(blocks - 1)))

    def forward(self, x: Tensor) -> Any:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        if self.with_pool:
            x = self.avgpool(x)
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


def resnet18(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 18 layers."""
    return with_weights(ResNet(BasicBlock, 18, **kwargs), "resnet18", pretrained)


def resnet34(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 34 layers."""
    return with_weights(ResNet(BasicBlock, 34, **kwargs), "resnet34", pretrained)


def resnet50(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 50 layers."""
    return with_weights(ResNet(BottleneckBlock, 50, **kwargs), "resnet50", pretrained)


def resnet101(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 101 layers."""
    return with_weights(ResNet(BottleneckBlock, 101, **kwargs), "resnet101", pretrained)


def resnet152(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 152 layers."""
    return with_weights(ResNet(BottleneckBlock, 152, **kwargs), "resnet152", pretrained)


def resnext50_32x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 50 layers whose bottlenecks have 32 groups."""
    return with_weights(ResNet(BottleneckBlock, 50, width=4, groups=32, **kwargs), "resnext50_32x4d", pretrained)


def resnext50_64x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 50 layers whose bottlenecks have 64 groups."""
    return with_weights(ResNet(BottleneckBlock, 50, width=4, groups=64, **kwargs), "resnext50_64x4d", pretrained)


def resnext101_32x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 101 layers whose bottlenecks have 32 groups."""
    return with_weights(ResNet(BottleneckBlock, 101, width=4, groups=32, **kwargs), "resnext101_32x4d", pretrained)


def resnext101_64x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 101 layers whose bottlenecks have 64 groups."""
    return with_weights(ResNet(BottleneckBlock, 101, width=4, groups=64, **kwargs), "resnext101_64x4d", pretrained)


def resnext152_32x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 152 layers whose bottlenecks have 32 groups."""
    return with_weights(ResNet(BottleneckBlock, 152, width=4, groups=32, **kwargs), "resnext152_32x4d", pretrained)


def resnext152_64x4d(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 152 layers whose bottlenecks have 64 groups."""
    return with_weights(ResNet(BottleneckBlock, 152, width=4, groups=64, **kwargs), "resnext152_64x4d", pretrained)


def wide_resnet50_2(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 50 layers whose bottlenecks are twice as wide."""
    return with_weights(ResNet(BottleneckBlock, 50, width=128, **kwargs), "wide_resnet50_2", pretrained)


def wide_resnet101_2(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Build the ``ResNet`` of 101 layers whose bottlenecks are twice as wide."""
    return with_weights(ResNet(BottleneckBlock, 101, width=128, **kwargs), "wide_resnet101_2", pretrained)

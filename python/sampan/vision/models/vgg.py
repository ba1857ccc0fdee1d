"""VGG (Simonyan and Zisserman, 2014)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan import nn
from sampan._core import Tensor
from sampan.vision.models._pretrained import with_weights

__all__ = ["VGG", "vgg11", "vgg13", "vgg16", "vgg19"]

_WIDTHS = (64, 128, 256, 512, 512)


class VGG(nn.Layer):
    """Three linear layers over ``features``, which gives 512 channels."""

    def __init__(self, features: nn.Layer, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.features = features
        self.num_classes = num_classes
        self.with_pool = with_pool
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((7, 7))
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Linear(512 * 7 * 7, 4096),
                nn.ReLU(),
                nn.Dropout(),
                nn.Linear(4096, 4096),
                nn.ReLU(),
                nn.Dropout(),
                nn.Linear(4096, num_classes),
            )

    def forward(self, x: Tensor) -> Any:
        x = self.features(x)
        if self.with_pool:
            x = self.avgpool(x)
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def make_layers(cfg: Sequence[int | str], batch_norm: bool = False) -> nn.Sequential:
    """Stack a 3x3 convolution for each width in ``cfg``, and a max pooling for each ``"M"``."""
    layers: list[nn.Layer] = []
    channels = 3
    for entry in cfg:
        if entry == "M":
            layers.append(nn.MaxPool2D(2, 2))
            continue
        layers.append(nn.Conv2D(channels, int(entry), 3, padding=1))
        channels = int(entry)
        layers += [nn.BatchNorm2D(channels), nn.ReLU()] if batch_norm else [nn.ReLU()]
    return nn.Sequential(*layers)


def _vgg(depths: Sequence[int], batch_norm: bool, options: dict[str, Any]) -> VGG:
    entries: list[int | str] = []
    for width, depth in zip(_WIDTHS, depths, strict=True):
        entries += [*[width] * depth, "M"]
    return VGG(make_layers(entries, batch_norm), **options)


def vgg11(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    """Build the ``VGG`` with 11 layers of weights."""
    return with_weights(_vgg((1, 1, 2, 2, 2), batch_norm, kwargs), "vgg11_bn" if batch_norm else "vgg11", pretrained)


def vgg13(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    """Build the ``VGG`` with 13 layers of weights."""
    return with_weights(_vgg((2, 2, 2, 2, 2), batch_norm, kwargs), "vgg13_bn" if batch_norm else "vgg13", pretrained)


def vgg16(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    """Build the ``VGG`` with 16 layers of weights."""
    return with_weights(_vgg((2, 2, 3, 3, 3), batch_norm, kwargs), "vgg16_bn" if batch_norm else "vgg16", pretrained)


def vgg19(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
    """Build the ``VGG`` with 19 layers of weights."""
    return with_weights(_vgg((2, 2, 4, 4, 4), batch_norm, kwargs), "vgg19_bn" if batch_norm else "vgg19", pretrained)

"""ShuffleNet V2 (Ma et al., 2018)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sampan
from sampan import nn
from sampan._core import Tensor
from sampan.vision.models._pretrained import with_weights
from sampan.vision.ops import ConvNormActivation

__all__ = [
    "ShuffleNetV2",
    "shufflenet_v2_x0_25",
    "shufflenet_v2_x0_33",
    "shufflenet_v2_x0_5",
    "shufflenet_v2_x1_0",
    "shufflenet_v2_x1_5",
    "shufflenet_v2_x2_0",
    "shufflenet_v2_swish",
]

# By scale: the channels of the three stages and of the last convolution.
_CHANNELS = {
    0.25: (24, 48, 96, 512),
    0.33: (32, 64, 128, 512),
    0.5: (48, 96, 192, 1024),
    1.0: (116, 232, 464, 1024),
    1.5: (176, 352, 704, 1024),
    2.0: (224, 488, 976, 2048),
}
_BLOCKS_PER_STAGE = (4, 8, 4)
_ACTIVATIONS = {"relu": nn.ReLU, "swish": nn.Swish, None: None}

_Activation = Callable[[], nn.Layer] | None


def _depthwise(channels: int, stride: int) -> ConvNormActivation:
    return ConvNormActivation(channels, channels, 3, stride, groups=channels, activation_layer=None)


def _interleave(first: Tensor, second: Tensor) -> Any:
    """Join two halves and shuffle their channels, in one copy."""
    return sampan.stack([first, second], 2).flatten(1, 2)


class InvertedResidual(nn.Layer):
    def __init__(self, channels: int, activation: _Activation) -> None:
        super().__init__()
        half = channels // 2
        self._conv_pw = ConvNormActivation(half, half, 1, activation_layer=activation)
        self._conv_dw = _depthwise(half, 1)
        self._conv_linear = ConvNormActivation(half, half, 1, activation_layer=activation)

    def forward(self, inputs: Tensor) -> Any:
        kept, changed = inputs.split(2, 1)
        return _interleave(kept, self._conv_linear(self._conv_dw(self._conv_pw(changed))))


class InvertedResidualDS(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int, activation: _Activation) -> None:
        super().__init__()
        half = out_channels // 2
        self._conv_dw_1 = _depthwise(in_channels, 2)
        self._conv_linear_1 = ConvNormActivation(in_channels, half, 1, activation_layer=activation)
        self._conv_pw_2 = ConvNormActivation(in_channels, half, 1, activation_layer=activation)
        self._conv_dw_2 = _depthwise(half, 2)
        self._conv_linear_2 = ConvNormActivation(half, half, 1, activation_layer=activation)

    def forward(self, inputs: Tensor) -> Any:
        first = self._conv_linear_1(self._conv_dw_1(inputs))
        return _interleave(first, self._conv_linear_2(self._conv_dw_2(self._conv_pw_2(inputs))))


class ShuffleNetV2(nn.Layer):
    """Sixteen blocks that each filter half of the channels and then shuffle all. ``act`` is relu, swish or None."""

    def __init__(
        self, scale: float = 1.0, act: str | None = "relu", num_classes: int = 1000, with_pool: bool = True
    ) -> None:
        super().__init__()
        if scale not in _CHANNELS:
            raise NotImplementedError(f"ShuffleNetV2: scale must be one of {list(_CHANNELS)}, but is {scale!r}.")
        if act not in _ACTIVATIONS:
            raise RuntimeError(f"ShuffleNetV2: act must be one of {list(_ACTIVATIONS)}, but is {act!r}.")
        self.scale = scale
        self.num_classes = num_classes
        self.with_pool = with_pool
        activation = _ACTIVATIONS[act]
        *widths, last = _CHANNELS[scale]
        channels = 24
        self._conv1 = ConvNormActivation(3, channels, 3, stride=2, activation_layer=activation)
        self._max_pool = nn.MaxPool2D(3, 2, padding=1)
        self._block_list: list[nn.Layer] = []
        for stage, (width, count) in enumerate(zip(widths, _BLOCKS_PER_STAGE, strict=True), 2):
            for index in range(count):
                block = (
                    InvertedResidual(width, activation) if index else InvertedResidualDS(channels, width, activation)
                )
                self._block_list.append(self.add_sublayer(f"{stage}_{index + 1}", block))
            channels = width
        self._last_conv = ConvNormActivation(channels, last, 1, activation_layer=activation)
        if with_pool:
            self._pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self._fc = nn.Linear(last, num_classes)

    def forward(self, inputs: Tensor) -> Any:
        x = self._max_pool(self._conv1(inputs))
        for block in self._block_list:
            x = block(x)
        x = self._last_conv(x)
        if self.with_pool:
            x = self._pool2d_avg(x)
        return self._fc(x.flatten(1)) if self.num_classes > 0 else x


def shufflenet_v2_x0_25(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """Build the ``ShuffleNetV2`` of scale 0.25."""
    return with_weights(ShuffleNetV2(0.25, **kwargs), "shufflenet_v2_x0_25", pretrained)


def shufflenet_v2_x0_33(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """Build the ``ShuffleNetV2`` of scale 0.33."""
    return with_weights(ShuffleNetV2(0.33, **kwargs), "shufflenet_v2_x0_33", pretrained)


def shufflenet_v2_x0_5(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """Build the ``ShuffleNetV2`` of scale 0.5."""
    return with_weights(ShuffleNetV2(0.5, **kwargs), "shufflenet_v2_x0_5", pretrained)


def shufflenet_v2_x1_0(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """Build the ``ShuffleNetV2`` of scale 1.0."""
    return with_weights(ShuffleNetV2(1.0, **kwargs), "shufflenet_v2_x1_0", pretrained)


def shufflenet_v2_x1_5(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """Build the ``ShuffleNetV2`` of scale 1.5."""
    return with_weights(ShuffleNetV2(1.5, **kwargs), "shufflenet_v2_x1_5", pretrained)


def shufflenet_v2_x2_0(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """Build the ``ShuffleNetV2`` of scale 2.0."""
    return with_weights(ShuffleNetV2(2.0, **kwargs), "shufflenet_v2_x2_0", pretrained)


def shufflenet_v2_swish(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """Build the ``ShuffleNetV2`` of scale 1.0, with swish for relu."""
    return with_weights(ShuffleNetV2(1.0, "swish", **kwargs), "shufflenet_v2_swish", pretrained)

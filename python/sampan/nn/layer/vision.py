"""Shuffles of pixels and channels as layers."""

from __future__ import annotations

from sampan._core import Tensor
from sampan.nn import functional as F
from sampan.nn.functional.vision import check_shuffle
from sampan.nn.layer.describe import describe, unusual
from sampan.nn.layer.layers import Layer

__all__ = ["ChannelShuffle", "PixelShuffle", "PixelUnshuffle"]


class PixelShuffle(Layer):
    """Trades channels for resolution: ``[N, C*r*r, H, W]`` becomes ``[N, C, H*r, W*r]``."""

    def __init__(self, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__()
        check_shuffle("PixelShuffle", upscale_factor, data_format)
        self._upscale_factor = upscale_factor
        self._data_format = data_format
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_shuffle(x, self._upscale_factor, self._data_format)

    def extra_repr(self) -> str:
        return describe(
            upscale_factor=self._upscale_factor, **unusual(data_format=(self._data_format, "NCHW")), name=self._name
        )


class PixelUnshuffle(Layer):
    """Trades resolution for channels, undoing `PixelShuffle`."""

    def __init__(self, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__()
        check_shuffle("PixelUnshuffle", downscale_factor, data_format)
        self._downscale_factor = downscale_factor
        self._data_format = data_format
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_unshuffle(x, self._downscale_factor, self._data_format)

    def extra_repr(self) -> str:
        return describe(
            downscale_factor=self._downscale_factor, **unusual(data_format=(self._data_format, "NCHW")), name=self._name
        )


class ChannelShuffle(Layer):
    """Interleaves ``groups`` runs of channels."""

    def __init__(self, groups: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__()
        check_shuffle("ChannelShuffle", groups, data_format)
        self._groups = groups
        self._data_format = data_format
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        return F.channel_shuffle(x, self._groups, self._data_format)

    def extra_repr(self) -> str:
        return describe(groups=self._groups, **unusual(data_format=(self._data_format, "NCHW")), name=self._name)

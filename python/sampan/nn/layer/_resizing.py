"""Resizing, and cutting into blocks, as layers."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.nn import functional as F
from sampan.nn.functional._interpolate import Scales
from sampan.nn.layer.describe import describe
from sampan.nn.layer.layers import Layer
from sampan.tensor._sizes import Sizes


def _describe(size: Sizes | None, scale_factor: Scales | None, **settings: object) -> str:
    return describe(size=size, **settings) if scale_factor is None else describe(scale_factor=scale_factor, **settings)


class Upsample(Layer):
    """Resizes sequences, images or volumes. `interpolate` explains the settings."""

    def __init__(
        self,
        size: Sizes | None = None,
        scale_factor: Scales | None = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size = size
        self.scale_factor = scale_factor
        self.mode = mode
        self.align_corners = align_corners
        self.align_mode = align_mode
        self.data_format = data_format
        self.recompute_scale_factor = recompute_scale_factor
        self.name = name

    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(
            x,
            self.size,
            self.scale_factor,
            self.mode,
            self.align_corners,
            self.align_mode,
            self.data_format,
            self.recompute_scale_factor,
        )

    def extra_repr(self) -> str:
        return _describe(
            self.size,
            self.scale_factor,
            mode=self.mode,
            align_corners=self.align_corners,
            align_mode=self.align_mode,
            data_format=self.data_format,
            name=self.name,
        )


class _Upsampling2D(Layer):
    def __init__(
        self,
        size: Sizes | None = None,
        scale_factor: Scales | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size = size
        self.scale_factor = scale_factor
        self.data_format = data_format
        self.name = name

    def extra_repr(self) -> str:
        return _describe(self.size, self.scale_factor, data_format=self.data_format, name=self.name)


class UpsamplingNearest2D(_Upsampling2D):
    """Resizes images by repeating pixels."""

    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(x, self.size, self.scale_factor, "nearest", data_format=self.data_format)


class UpsamplingBilinear2D(_Upsampling2D):
    """Resizes images bilinearly, with their corner pixels aligned."""

    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(x, self.size, self.scale_factor, "bilinear", True, data_format=self.data_format)


class _Blocks(Layer):
    def __init__(
        self,
        kernel_sizes: int | Sequence[int],
        dilations: int | Sequence[int] = 1,
        paddings: int | Sequence[int] = 0,
        strides: int | Sequence[int] = 1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.kernel_sizes = kernel_sizes
        self.dilations = dilations
        self.paddings = paddings
        self.strides = strides
        self.name = name

    def extra_repr(self) -> str:
        return describe(
            kernel_size=self.kernel_sizes,
            dilation=self.dilations,
            padding=self.paddings,
            stride=self.strides,
            name=self.name,
        )


class Unfold(_Blocks):
    """Makes a column of each sliding block of an image."""

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_sizes, self.strides, self.paddings, self.dilations)


class Fold(_Blocks):
    """Adds columns of sliding blocks together into an image."""

    @aliases(
        output_sizes="output_size",
        kernel_sizes="kernel_size",
        dilations="dilation",
        paddings="padding",
        strides="stride",
    )
    def __init__(
        self,
        output_sizes: int | Sequence[int],
        kernel_sizes: int | Sequence[int],
        dilations: int | Sequence[int] = 1,
        paddings: int | Sequence[int] = 0,
        strides: int | Sequence[int] = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_sizes, dilations, paddings, strides, name)
        self.output_sizes = output_sizes

    def forward(self, input: Tensor) -> Tensor:
        return F.fold(input, self.output_sizes, self.kernel_sizes, self.strides, self.paddings, self.dilations)

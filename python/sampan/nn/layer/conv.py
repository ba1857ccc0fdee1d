"""Convolutions as layers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike, get_default_dtype
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn import functional as F
from sampan.nn.functional._spatial_arguments import DATA_FORMATS, Padding, Sizes, integers_per_axis
from sampan.nn.initializer import Normal
from sampan.nn.layer.describe import describe, unusual
from sampan.nn.layer.layers import Layer

__all__ = ["Conv1D", "Conv1DTranspose", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose"]


_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")
_DATA_FORMATS = tuple(name for pair in DATA_FORMATS.values() for name in pair)


class _ConvNd(Layer):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        transposed: bool,
        dims: int,
        stride: Sizes = 1,
        padding: Padding = 0,
        padding_mode: str = "zeros",
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        device: Any = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        kind = type(self).__name__
        if weight_attr is False:
            raise AssertionError(f"{kind}: weight_attr must not be False.")
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"{kind}: padding_mode must be one of {_PADDING_MODES}, but is {padding_mode!r}.")
        if padding_mode != "zeros" and isinstance(padding, str):
            raise TypeError(f"{kind}: padding_mode={padding_mode!r} needs padding in numbers, but got {padding!r}.")
        if data_format not in _DATA_FORMATS:
            raise ValueError(f"{kind}: data_format must be one of {_DATA_FORMATS}, but is {data_format!r}.")
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{kind}: in_channels={in_channels} and out_channels={out_channels} "
                f"must be divisible by groups={groups}."
            )

        self._in_channels = in_channels
        self._out_channels = out_channels
        self._kernel_size = integers_per_axis(kind, "kernel_size", kernel_size, dims)
        self._stride = integers_per_axis(kind, "stride", stride, dims)
        self._dilation = integers_per_axis(kind, "dilation", dilation, dims)
        self._padding = padding
        self._padding_mode = padding_mode
        self.output_padding = output_padding
        self._groups = groups
        self._data_format = data_format
        self._channel_dim = 1 if data_format.startswith("NC") else dims + 1
        self._param_attr = weight_attr
        self._device = device
        self._bias_attr = bias_attr
        if padding_mode != "zeros":
            sizes = integers_per_axis(kind, "padding", padding, dims)
            self._reversed_padding_repeated_twice = [size for size in reversed(sizes) for _ in range(2)]

        if transposed:
            channels, initializer = [in_channels, out_channels // groups], None
        else:
            fan_in = in_channels * math.prod(self._kernel_size)  # Paddle does not divide it by the groups
            channels, initializer = [out_channels, in_channels // groups], Normal(0.0, math.sqrt(2 / max(fan_in, 1)))
        self.weight = self.create_parameter(
            channels + self._kernel_size, weight_attr, dtype, False, initializer, device
        )
        self.bias = self.create_parameter([out_channels], bias_attr, dtype, True, None, device)

    def _pad(self, x: Tensor) -> tuple[Tensor, Padding]:
        """The input to convolve, and the zero padding that it still needs."""
        if self._padding_mode == "zeros":
            return x, self._padding
        return F.pad(x, self._reversed_padding_repeated_twice, self._padding_mode, data_format=self._data_format), 0

    def _transposed(self, convolve: Callable[..., Tensor], x: Tensor, output_size: Sizes | None) -> Tensor:
        return convolve(
            x,
            self.weight,
            self.bias,
            stride=self._stride,
            padding=self._padding,
            output_padding=self.output_padding if output_size is None else 0,
            dilation=self._dilation,
            groups=self._groups,
            output_size=output_size,
            data_format=self._data_format,
        )

    def extra_repr(self) -> str:
        ones = [1] * len(self._kernel_size)
        changed = unusual(
            stride=(self._stride, ones),
            padding=(self._padding, 0),
            padding_mode=(self._padding_mode, "zeros"),
            output_padding=(self.output_padding, 0),
            dilation=(self._dilation, ones),
            groups=(self._groups, 1),
        )
        settings = describe(kernel_size=self._kernel_size, **changed, data_format=self._data_format)
        return f"{self._in_channels}, {self._out_channels}, {settings}"


class Conv1D(_ConvNd):
    """Convolves sequences with learned filters of shape ``[out_channels, in_channels / groups, k]``."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: DTypeLike | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            transposed=False,
            dims=1,
            stride=stride,
            padding=padding,
            padding_mode=padding_mode,
            dilation=dilation,
            groups=groups,
            weight_attr=weight_attr,
            bias_attr=bias_attr if bias else False,
            data_format=data_format,
            device=device,
            dtype=dtype,
        )

    def forward(self, x: Tensor) -> Tensor:
        x, padding = self._pad(x)
        return F.conv1d(
            x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, self._data_format
        )


class Conv1DTranspose(_ConvNd):
    """Upsamples sequences with learned filters of shape ``[in_channels, out_channels / groups, k]``."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            transposed=True,
            dims=1,
            stride=stride,
            padding=padding,
            output_padding=output_padding,
            dilation=dilation,
            groups=groups,
            weight_attr=weight_attr,
            bias_attr=bias_attr,
            data_format=data_format,
        )

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Tensor:
        return self._transposed(F.conv1d_transpose, x, output_size)


class Conv2D(_ConvNd):
    """Convolves images with learned filters of shape ``[out_channels, in_channels / groups, kh, kw]``."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: DTypeLike | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            transposed=False,
            dims=2,
            stride=stride,
            padding=padding,
            padding_mode=padding_mode,
            dilation=dilation,
            groups=groups,
            weight_attr=weight_attr,
            bias_attr=bias_attr if bias else False,
            data_format=data_format,
            device=device,
            dtype=dtype,
        )

    def forward(self, x: Tensor) -> Tensor:
        x, padding = self._pad(x)
        return F.conv2d(
            x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, self._data_format
        )


class Conv2DTranspose(_ConvNd):
    """Upsamples images with learned filters of shape ``[in_channels, out_channels / groups, kh, kw]``."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            transposed=True,
            dims=2,
            stride=stride,
            padding=padding,
            output_padding=output_padding,
            dilation=dilation,
            groups=groups,
            weight_attr=weight_attr,
            bias_attr=bias_attr,
            data_format=data_format,
        )

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Tensor:
        return self._transposed(F.conv2d_transpose, x, output_size)


class Conv3D(_ConvNd):
    """Convolves volumes with learned filters of shape ``[out_channels, in_channels / groups, kd, kh, kw]``."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: DTypeLike | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            transposed=False,
            dims=3,
            stride=stride,
            padding=padding,
            padding_mode=padding_mode,
            dilation=dilation,
            groups=groups,
            weight_attr=weight_attr,
            bias_attr=bias_attr if bias else False,
            data_format=data_format,
            device=device,
            dtype=dtype,
        )

    def forward(self, x: Tensor) -> Tensor:
        x, padding = self._pad(x)
        return F.conv3d(
            x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, self._data_format
        )


class Conv3DTranspose(_ConvNd):
    """Upsamples volumes with learned filters of shape ``[in_channels, out_channels / groups, kd, kh, kw]``."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            transposed=True,
            dims=3,
            stride=stride,
            padding=padding,
            output_padding=output_padding,
            dilation=dilation,
            groups=groups,
            weight_attr=weight_attr,
            bias_attr=bias_attr,
            data_format=data_format,
        )

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Tensor:
        return self._transposed(F.conv3d_transpose, x, output_size)

"""Layers for sparse tensors."""

from __future__ import annotations

import math
from typing import Any

from sampan import nn
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn.functional._spatial_arguments import Padding, Sizes
from sampan.nn.initializer import Normal
from sampan.sparse._tensor import SparseTensor
from sampan.sparse.nn import functional
from sampan.sparse.nn.functional.conv import convolve, per_axis
from sampan.sparse.unary import map_values

__all__ = [
    "BatchNorm",
    "Conv2D",
    "Conv3D",
    "LeakyReLU",
    "MaxPool3D",
    "ReLU",
    "ReLU6",
    "Softmax",
    "SubmConv2D",
    "SubmConv3D",
    "SyncBatchNorm",
]


class ReLU(nn.Layer):
    """``functional.relu`` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()

    def forward(self, x: SparseTensor) -> SparseTensor:
        return functional.relu(x)


class ReLU6(nn.Layer):
    """``functional.relu6`` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()

    def forward(self, x: SparseTensor) -> SparseTensor:
        return functional.relu6(x)


class LeakyReLU(nn.Layer):
    """``functional.leaky_relu`` as a layer."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__()
        self._negative_slope = negative_slope

    def forward(self, x: SparseTensor) -> SparseTensor:
        return functional.leaky_relu(x, self._negative_slope)


class Softmax(nn.Layer):
    """``functional.softmax`` as a layer."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._axis = axis

    def forward(self, x: SparseTensor) -> SparseTensor:
        return functional.softmax(x, self._axis)


class MaxPool3D(nn.Layer):
    """``functional.max_pool3d`` as a layer."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NDHWC",
        name: str | None = None,
    ) -> None:
        super().__init__()
        if return_mask:
            raise NotImplementedError("sparse.nn.MaxPool3D: return_mask is not offered.")
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.ceil_mode, self.data_format = ceil_mode, data_format

    def forward(self, x: SparseTensor) -> SparseTensor:
        return functional.max_pool3d(x, self.ksize, self.stride, self.padding, self.ceil_mode, self.data_format)


class BatchNorm(nn.BatchNorm1D):
    """Batch normalisation of the stored entries, whose one dense axis is the channels."""

    _data_formats = ("NHWC", "NDHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NDHWC",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, use_global_stats, name)
        self._data_format = "NC"  # that of the values

    def forward(self, input: Any) -> Any:
        return map_values("nn.BatchNorm", input, super().forward)


class SyncBatchNorm(BatchNorm):
    """``BatchNorm`` with the statistics of this process's batch."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, name=name)

    @classmethod
    def convert_sync_batchnorm(cls, layer: nn.Layer) -> nn.Layer:
        """``layer``, with each sparse ``BatchNorm`` in it made one of this class."""
        for part in layer.sublayers(include_self=True):
            if type(part) is BatchNorm:
                part.__class__ = cls
        return layer


class _Conv(nn.Layer):
    _spatial_dims: int
    _subm: bool

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes,
        padding: Padding,
        dilation: Sizes,
        groups: int,
        padding_mode: str,
        weight_attr: ParamAttrLike,
        bias_attr: ParamAttrLike,
        data_format: str,
    ) -> None:
        super().__init__()
        name = f"sparse.nn.{type(self).__name__}"
        if weight_attr is False or padding_mode != "zeros" or groups != 1:
            raise AssertionError(
                f"{name}: needs a weight, 'zeros' and 1 group, but got {weight_attr}, {padding_mode!r} and {groups}."
            )
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = per_axis(name, "kernel_size", kernel_size, self._spatial_dims)
        self._stride, self._padding, self._dilation, self._data_format = stride, padding, dilation, data_format
        initializer = Normal(0.0, math.sqrt(2 / max(in_channels * math.prod(self._kernel_size), 1)))
        self.weight = self.create_parameter(
            [*self._kernel_size, in_channels, out_channels], weight_attr, default_initializer=initializer
        )
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: SparseTensor) -> SparseTensor:
        settings = (self._stride, self._padding, self._dilation, self._groups, self._data_format)
        return convolve(self._spatial_dims, self._subm, x, self.weight, self.bias, *settings)


class Conv2D(_Conv):
    """``functional.conv2d`` as a layer."""

    _spatial_dims, _subm = 2, False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NHWC",
    ) -> None:
        settings = (stride, padding, dilation, groups, padding_mode, weight_attr, bias_attr, data_format)
        super().__init__(in_channels, out_channels, kernel_size, *settings)


class Conv3D(_Conv):
    """``functional.conv3d`` as a layer."""

    _spatial_dims, _subm = 3, False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NDHWC",
    ) -> None:
        settings = (stride, padding, dilation, groups, padding_mode, weight_attr, bias_attr, data_format)
        super().__init__(in_channels, out_channels, kernel_size, *settings)


class SubmConv2D(_Conv):
    """``functional.subm_conv2d`` as a layer. ``key`` and ``backend`` choose among Paddle's GPU engines."""

    _spatial_dims, _subm = 2, True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        key: str | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NHWC",
        backend: str | None = None,
    ) -> None:
        settings = (stride, padding, dilation, groups, padding_mode, weight_attr, bias_attr, data_format)
        super().__init__(in_channels, out_channels, kernel_size, *settings)


class SubmConv3D(_Conv):
    """``functional.subm_conv3d`` as a layer. ``key`` and ``backend`` choose among Paddle's GPU engines."""

    _spatial_dims, _subm = 3, True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        key: str | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NDHWC",
        backend: str | None = None,
    ) -> None:
        settings = (stride, padding, dilation, groups, padding_mode, weight_attr, bias_attr, data_format)
        super().__init__(in_channels, out_channels, kernel_size, *settings)

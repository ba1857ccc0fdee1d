"""Convolutions that make their own filters. ``use_cudnn`` is a hint in Paddle, and changes no result."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import sampan
from sampan._core import Tensor
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn._named_activations import activated
from sampan.nn.functional._spatial_arguments import Sizes, integers_per_axis, is_channels_last, padding_sides
from sampan.static.nn._parameters import LayerParameters

_SETTINGS = {"stride", "padding", "dilation", "output_size", "data_format"}


def _channels(function: str, x: Tensor, axes: int, data_format: str, groups: int) -> int:
    if x.ndim != axes + 2:
        raise ValueError(f"{function}: the input must be {axes + 2}-D, but its shape is {list(x.shape)}.")
    channels = x.shape[-1 if is_channels_last(function, axes, data_format) else 1]
    if groups < 1 or channels < 0 or channels % groups:
        raise ValueError(f"{function}: the input has {channels} channels, which {groups} groups must divide.")
    return channels


def _filters(layer: LayerParameters, count: int, channels: int, groups: int, window: list[int], attr: Any) -> Any:
    default = sampan.nn.initializer.Normal(0.0, math.sqrt(2 / (channels * math.prod(window))))
    return layer.weight([count, channels // groups, *window], attr, default)


def _window_for_output(function: str, axes: int, given: dict[str, Any]) -> list[int]:
    x, padding = given["input"], given["padding"]
    channels_last = is_channels_last(function, axes, given["data_format"])
    sizes = x.shape[1:-1] if channels_last else x.shape[2:]
    if given["output_size"] is None or isinstance(padding, str) or -1 in sizes:
        raise ValueError(f"{function} needs filter_size, or else output_size with known input sizes and paddings.")
    sides = padding_sides(function, padding if isinstance(padding, Sequence) else [padding] * axes, axes, channels_last)
    totals = map(operator.add, sides[::2], sides[1::2])
    settings = (integers_per_axis(function, key, given[key], axes) for key in ("output_size", "stride", "dilation"))
    return [
        (output - (size - 1) * stride + total - 1) // dilation + 1
        for size, total, output, stride, dilation in zip(sizes, totals, *settings, strict=True)
    ]


def _convolve(function: str, axes: int, given: dict[str, Any]) -> Tensor:
    """``given`` has the arguments of the public function of that name."""
    x, count, groups, is_transposed = given["input"], given["num_filters"], given["groups"] or 1, "output_size" in given
    channels = _channels(function, x, axes, given["data_format"], groups)
    if is_transposed and given["filter_size"] is None:
        window = _window_for_output(function, axes, given)
    else:
        window = integers_per_axis(function, "filter_size", given["filter_size"], axes)
    layer = LayerParameters(function, given["name"], x)
    if is_transposed:
        weight = layer.weight([channels, count // groups, *window], given["param_attr"])
    else:
        weight = _filters(layer, count, channels, groups, window, given["param_attr"])
    bias = layer.bias([count], given["bias_attr"])
    settings = {key: given[key] for key in given.keys() & _SETTINGS}
    return activated(getattr(sampan.nn.functional, function)(x, weight, bias, groups=groups, **settings), given["act"])


def conv2d(
    input: Tensor,
    num_filters: int,
    filter_size: Sizes,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """``nn.functional.conv2d`` with ``num_filters`` new filters and biases, and then ``act``."""
    return _convolve("conv2d", 2, locals())


def conv2d_transpose(
    input: Tensor,
    num_filters: int,
    output_size: Sizes | None = None,
    filter_size: Sizes | None = None,
    padding: Sizes | str = 0,
    stride: Sizes = 1,
    dilation: Sizes = 1,
    groups: int | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """``nn.functional.conv2d_transpose``. Without ``filter_size``, the filters are sized for ``output_size``."""
    return _convolve("conv2d_transpose", 2, locals())


def conv3d(
    input: Tensor,
    num_filters: int,
    filter_size: Sizes,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCDHW",
) -> Tensor:
    """``nn.functional.conv3d`` with ``num_filters`` new filters and biases, and then ``act``."""
    return _convolve("conv3d", 3, locals())


def conv3d_transpose(
    input: Tensor,
    num_filters: int,
    output_size: Sizes | None = None,
    filter_size: Sizes | None = None,
    padding: Sizes | str = 0,
    stride: Sizes = 1,
    dilation: Sizes = 1,
    groups: int | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCDHW",
) -> Tensor:
    """``nn.functional.conv3d_transpose``. Without ``filter_size``, the filters are sized for ``output_size``."""
    return _convolve("conv3d_transpose", 3, locals())


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    num_filters: int,
    filter_size: Sizes,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    deformable_groups: int = 1,
    im2col_step: int = 1,
    weight_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
) -> Tensor:
    """``vision.ops.deform_conv2d`` with ``num_filters`` new filters and biases."""
    channels = _channels("deform_conv2d", x, 2, "NCHW", groups)
    layer = LayerParameters("deformable_conv", name, x)
    window = integers_per_axis("deform_conv2d", "filter_size", filter_size, 2)
    weight = _filters(layer, num_filters, channels, groups, window, weight_attr)
    bias = layer.bias([num_filters], bias_attr)
    return sampan.vision.ops.deform_conv2d(
        x, offset, weight, bias, stride, padding, dilation, deformable_groups, groups, mask
    )

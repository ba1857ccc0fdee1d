"""Convolutions that make their own filters. ``use_cudnn`` is a hint in Paddle, and changes no result."""

from __future__ import annotations

import math
from typing import Any

import sampan
from sampan._core import Tensor
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn._named_activations import activated
from sampan.nn.functional._spatial_arguments import Sizes
from sampan.static.nn._parameters import LayerParameters


def _each_axis(value: Sizes, count: int) -> list[int]:
    return [value] * count if isinstance(value, int) else list(value)


def _channels(function: str, x: Tensor, rank: int, data_format: str, groups: int) -> int:
    if x.ndim != rank + 2:
        raise ValueError(f"{function}: the input must be {rank + 2}-D, but its shape is {list(x.shape)}.")
    channels = x.shape[-1 if data_format.endswith("C") else 1]
    if groups < 1 or channels < 0 or channels % groups:
        raise ValueError(f"{function}: the input has {channels} channels, which {groups} groups must divide.")
    return channels


def _filters(layer: LayerParameters, count: int, channels: int, groups: int, window: list[int], attr: Any) -> Any:
    default = sampan.nn.initializer.Normal(0.0, math.sqrt(2 / (channels * math.prod(window))))
    return layer.weight([count, channels // groups, *window], attr, default)


def _forward(rank: int, given: dict[str, Any]) -> Tensor:
    function, x, groups = f"conv{rank}d", given["input"], given["groups"] or 1
    channels = _channels(function, x, rank, given["data_format"], groups)
    layer = LayerParameters(function, given["name"], x)
    count, window = given["num_filters"], _each_axis(given["filter_size"], rank)
    weight = _filters(layer, count, channels, groups, window, given["param_attr"])
    settings = {key: given[key] for key in ("stride", "padding", "dilation", "data_format")}
    convolve = getattr(sampan.nn.functional, function)
    return activated(
        convolve(x, weight, layer.bias([count], given["bias_attr"]), groups=groups, **settings), given["act"]
    )


def _window_for_output(function: str, rank: int, given: dict[str, Any]) -> list[int]:
    x, padding = given["input"], given["padding"]
    sizes = x.shape[1:-1] if given["data_format"].endswith("C") else x.shape[2:]
    if given["output_size"] is None or isinstance(padding, str) or -1 in sizes:
        raise ValueError(f"{function} needs filter_size, or else output_size with known input sizes and paddings.")
    pads = _each_axis(padding, rank)
    totals = [2 * pad for pad in pads] if len(pads) == rank else [sum(pads[2 * i : 2 * i + 2]) for i in range(rank)]
    outputs, strides, dilations = (_each_axis(given[key], rank) for key in ("output_size", "stride", "dilation"))
    axes = zip(outputs, sizes, strides, totals, dilations, strict=True)
    return [(out - (size - 1) * stride + total - 1) // dilation + 1 for out, size, stride, total, dilation in axes]


def _transposed(rank: int, given: dict[str, Any]) -> Tensor:
    function, x, groups = f"conv{rank}d_transpose", given["input"], given["groups"] or 1
    channels = _channels(function, x, rank, given["data_format"], groups)
    layer = LayerParameters(function, given["name"], x)
    count, window = given["num_filters"], given["filter_size"]
    window = _window_for_output(function, rank, given) if window is None else _each_axis(window, rank)
    weight = layer.weight([channels, count // groups, *window], given["param_attr"])
    settings = {key: given[key] for key in ("stride", "padding", "dilation", "output_size", "data_format")}
    convolve = getattr(sampan.nn.functional, function)
    return activated(
        convolve(x, weight, layer.bias([count], given["bias_attr"]), groups=groups, **settings), given["act"]
    )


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
    return _forward(2, locals())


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
    return _transposed(2, locals())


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
    return _forward(3, locals())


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
    return _transposed(3, locals())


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
    weight = _filters(layer, num_filters, channels, groups, _each_axis(filter_size, 2), weight_attr)
    bias = layer.bias([num_filters], bias_attr)
    return sampan.vision.ops.deform_conv2d(
        x, offset, weight, bias, stride, padding, dilation, deformable_groups, groups, mask
    )

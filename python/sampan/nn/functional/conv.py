"""Convolutions and transposed convolutions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.nn.functional._spatial_arguments import (
    Padding,
    Sizes,
    integers_per_axis,
    is_channels_last,
    is_list,
    padding_sides,
)
from sampan.nn.functional._volume_conv import conv_volumes, conv_volumes_transposed
from sampan.tensor._sizes import as_list

__all__ = ["conv1d", "conv1d_transpose", "conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"]

OutputSize = int | Tensor | Sequence[int | Tensor]


def _checked_layout(function: str, axes: int, data_format: str, x: Tensor, weight: Tensor) -> bool:
    """Whether the channels come last."""
    channels_last = is_channels_last(function, axes, data_format)
    if x.ndim != axes + 2 or weight.ndim != axes + 2:
        raise ValueError(
            f"{function}: x and weight must be {axes + 2}-D, "
            f"but their shapes are {list(x.shape)} and {list(weight.shape)}."
        )
    return channels_last


def _spatial_sizes(x: Tensor, channels_last: bool) -> list[Any]:
    return dims_of(x)[1:-1] if channels_last else dims_of(x)[2:]


def _same_padding(sizes: list[Any], kernel: list[Any], stride: list[int]) -> list[Any]:
    """The least padding that gives ``ceil(size / stride)`` outputs. An odd element goes after."""
    padding = []
    for size, taps, step in zip(sizes, kernel, stride, strict=True):
        total = taps - 1
        if step > 1:
            total = total - (size - 1) % step
            total = (total + abs(total)) // 2  # max(total, 0), for an unknown size too
        padding += [total // 2, total - total // 2]
    return padding


def _window(
    function: str, x: Tensor, weight: Tensor, stride: Sizes, padding: Padding, dilation: Sizes, channels_last: bool
) -> tuple[list[int], list[Any], list[int]]:
    """Stride, padding and dilation as the operators take them."""
    axes = x.ndim - 2
    strides = integers_per_axis(function, "stride", stride, axes)
    dilations = integers_per_axis(function, "dilation", dilation, axes)
    if isinstance(padding, int):
        return strides, [padding] * (2 * axes), dilations
    if is_list(padding):
        padding = padding_sides(function, padding, axes, channels_last)
    if not isinstance(padding, str):
        return strides, integers_per_axis(function, "padding", padding, 2 * axes), dilations
    if padding.upper() == "VALID":
        return strides, [0] * 2 * axes, dilations
    if padding.upper() == "SAME":
        # Paddle drops the dilation here, and weights trained with it depend on that.
        undilated = [min(step, 1) for step in dilations]
        return strides, _same_padding(_spatial_sizes(x, channels_last), dims_of(weight)[2:], strides), undilated
    raise ValueError(f"{function}: padding must be 'SAME' or 'VALID' if it is a string, but is {padding!r}.")


def _add_bias(out: Tensor, bias: Tensor | None, channels_last: bool) -> Tensor:
    if bias is None:
        return out
    if bias.ndim == 1 and not channels_last:
        bias = _ops.reshape(bias, dims_of(bias) + [1] * (out.ndim - 2))
    return out + (bias if _core.autocast() is None else bias.astype(out.dtype))


def _conv(
    axes: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int,
    data_format: str,
) -> Tensor:
    function = f"conv{axes}d"
    channels_last = _checked_layout(function, axes, data_format, x, weight)
    strides, margins, dilations = _window(function, x, weight, stride, padding, dilation, channels_last)
    convolve = conv_volumes if axes == 3 else _ops.conv
    if bias is None or (bias.ndim == 1 and (bias.dtype == x.dtype or _core.autocast() is not None)):
        return convolve(x, weight, bias, strides, margins, dilations, groups, channels_last)
    return _add_bias(convolve(x, weight, None, strides, margins, dilations, groups, channels_last), bias, channels_last)


def _conv_transpose(
    axes: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Padding,
    output_padding: Sizes,
    dilation: Sizes,
    groups: int,
    output_size: OutputSize | None,
    data_format: str,
) -> Tensor:
    function = f"conv{axes}d_transpose"
    channels_last = _checked_layout(function, axes, data_format, x, weight)
    strides, margins, dilations = _window(function, x, weight, stride, padding, dilation, channels_last)
    extra = integers_per_axis(function, "output_padding", output_padding, axes)
    sizes: list[Any]
    if output_size is None:
        if any(not 0 <= added < step for added, step in zip(extra, strides, strict=True) if added):
            raise ValueError(
                "(InvalidArgument) "
                f"{function}: output_padding must be from 0 to below stride {strides}, but is {extra}."
            )
        kernel: list[Any] = dims_of(weight)[2:]
        sizes = [
            (size - 1) * strides[i]
            + (kernel[i] - 1) * dilations[i]
            + 1
            + extra[i]
            - margins[2 * i]
            - margins[2 * i + 1]
            for i, size in enumerate(_spatial_sizes(x, channels_last))
        ]
    elif any(extra):
        raise ValueError(f"{function}: give output_size or output_padding, not both: {output_size} and {extra}.")
    elif isinstance(output_size, Sequence) or getattr(output_size, "ndim", 0) > 0:
        sizes = as_list(output_size)
    else:
        sizes = [output_size] * axes
    convolve = conv_volumes_transposed if axes == 3 else _ops.conv_input_grad
    out = convolve(x, weight, sizes, strides, margins, dilations, groups, channels_last)
    return _add_bias(out, bias, channels_last)


@aliases(x="input")
def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """``conv2d`` with one spatial axis. The weight is ``[out_channels, in_channels / groups, taps]``."""
    return _conv(1, x, weight, bias, stride, padding, dilation, groups, data_format)


@aliases(x="input")
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Slide the filters ``weight``, ``[out_channels, in_channels / groups, height, width]``, over a batch of images.

    ``padding`` is a number, one for each axis, ``[top, bottom, left, right]``, or a pair for every axis of ``x``.
    ``"VALID"`` is none. ``"SAME"`` gives ``ceil(size / stride)`` outputs and, as in Paddle, sets the dilation to 1.

    >>> conv2d(sampan.ones([2, 3, 8, 8]), sampan.ones([5, 3, 3, 3]), stride=2, padding=1).shape
    paddle.Size([2, 5, 4, 4])
    """
    return _conv(2, x, weight, bias, stride, padding, dilation, groups, data_format)


@aliases(x="input")
def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """``conv2d`` with three spatial axes, and weights ``[out_channels, in_channels / groups, d, h, w]``."""
    return _conv(3, x, weight, bias, stride, padding, dilation, groups, data_format)


def conv1d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    output_size: OutputSize | None = None,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """``conv2d_transpose`` with one spatial axis. The weight is ``[in_channels, out_channels / groups, taps]``."""
    return _conv_transpose(
        1, x, weight, bias, stride, padding, output_padding, dilation, groups, output_size, data_format
    )


def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    output_size: OutputSize | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The adjoint of ``conv2d``. The weight is ``[in_channels, out_channels / groups, height, width]``.

    With a stride, ``conv2d`` takes several sizes to the size of ``x``. The result has the smallest, plus
    ``output_padding``, unless ``output_size`` names another.

    >>> conv2d_transpose(sampan.ones([2, 5, 4, 4]), sampan.ones([5, 3, 3, 3]), stride=2, padding=1).shape
    paddle.Size([2, 3, 7, 7])
    """
    return _conv_transpose(
        2, x, weight, bias, stride, padding, output_padding, dilation, groups, output_size, data_format
    )


def conv3d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    output_size: OutputSize | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """``conv2d_transpose`` with three spatial axes, and weights ``[in_channels, out_channels / groups, d, h, w]``."""
    return _conv_transpose(
        3, x, weight, bias, stride, padding, output_padding, dilation, groups, output_size, data_format
    )

"""Convolutions of volumes, as convolutions of images whose channels hold each window's slices in depth."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.nn.functional._checks import require
from sampan.nn.functional._patches import window_positions
from sampan.tensor._size_checks import check_sizes
from sampan.tensor._sizes import may_be


def _depth_windows(
    function: str, depth: Any, weight: Tensor, stride: Sequence[int], padding: Sequence[Any], dilation: Sequence[int]
) -> Tensor:
    """``[windows, taps]``: the slices of the padded volume that each window reads."""
    if stride[0] < 1 or dilation[0] < 1 or any(isinstance(size, int) and size < 0 for size in padding):
        raise ValueError(
            "(InvalidArgument) "
            f"{function}: stride and dilation must be positive and padding not negative, "
            f"but they are {stride}, {dilation} and {padding}."
        )
    taps = dims_of(weight)[2]
    check_sizes(taps != 0, "{}: the kernel size must be positive, but is {}.", function, dims_of(weight)[2:])
    count = (depth + padding[0] + padding[1] - (taps - 1) * dilation[0] - 1) // stride[0] + 1
    if isinstance(count, int) and count < 1:
        raise ValueError(
            f"{function}: a kernel of depth {taps} with dilation {dilation[0]} does not fit a depth of {depth} "
            f"with padding {padding[:2]}, so the output would be empty."
        )
    require(count >= 1, f"{function}: the kernel does not fit the depth of the input, so the output would be empty.")
    return _ops.transpose(window_positions(taps, dilation[0], count, stride[0]), [1, 0])


def _slice_indices(windows: Tensor, channels: Any) -> list[Tensor]:
    """Indices of depth and channel that broadcast to ``[windows, channels, taps]``."""
    return [_ops.unsqueeze(windows, 1), _ops.unsqueeze(_ops.progression(channels, 0, 1, windows.dtype), 1)]


def conv_volumes(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[Any],
    dilation: Sequence[int],
    groups: int,
    channels_last: bool,
) -> Tensor:
    """The operator ``conv`` for three spatial axes."""
    volumes = _ops.transpose(x, [0, 1, 4, 2, 3] if channels_last else [0, 2, 1, 3, 4])
    batch, depth, channels, height, width = dims_of(volumes)
    if not may_be(channels, dims_of(weight)[1] * groups):
        raise ValueError(
            "(InvalidArgument) "
            f"conv3d: x of shape {list(x.shape)} has {channels} channels, but weight of shape "
            f"{list(weight.shape)} with groups={groups} takes {dims_of(weight)[1] * groups}. Check data_format."
        )
    windows = _depth_windows("conv3d", depth, weight, stride, padding, dilation)
    count, taps = dims_of(windows)
    padded = _ops.pad(volumes, [0, 0, *padding[:2], 0, 0, 0, 0, 0, 0], 0)
    slices = _ops.index_get(padded, _slice_indices(windows, channels), 1)
    images = _ops.reshape(slices, [batch * count, channels * taps, height, width])
    out = _ops.conv(images, _ops.flatten(weight, 1, 2), bias, stride[1:], padding[2:], dilation[1:], groups, False)
    out = _ops.reshape(out, [batch, count, *dims_of(out)[1:]])
    return _ops.assign(_ops.transpose(out, [0, 1, 3, 4, 2] if channels_last else [0, 2, 1, 3, 4]))


def conv_volumes_transposed(
    y: Tensor,
    weight: Tensor,
    input_size: Sequence[Any],
    stride: Sequence[int],
    padding: Sequence[Any],
    dilation: Sequence[int],
    groups: int,
    channels_last: bool,
) -> Tensor:
    """The operator ``conv_input_grad`` for three spatial axes."""
    if len(input_size) != 3:
        raise ValueError(f"conv3d_transpose: output_size must have 3 items, but is {input_size}.")
    volumes = _ops.transpose(y, [0, 1, 4, 2, 3] if channels_last else [0, 2, 1, 3, 4])
    batch, count, inputs = dims_of(volumes)[:3]
    if not may_be(inputs, dims_of(weight)[0]):
        raise ValueError(
            f"conv3d_transpose: x of shape {list(y.shape)} has {inputs} channels, but weight of shape "
            f"{list(weight.shape)} takes {dims_of(weight)[0]}."
        )
    depth = _ops.item(input_size[0]) if isinstance(input_size[0], Tensor) else input_size[0]
    windows = _depth_windows("conv3d_transpose", depth, weight, stride, padding, dilation)
    require(
        dims_of(windows)[0] == count,
        f"conv3d_transpose: with stride {stride}, the depth in output_size does not go with that of the input.",
    )
    filters = _ops.flatten(weight, 1, 2)
    images = _ops.conv_input_grad(
        _ops.flatten(volumes, 0, 1), filters, input_size[1:], stride[1:], padding[2:], dilation[1:], groups, False
    )
    channels, plane = dims_of(weight)[1] * groups, dims_of(images)[2:]
    slices = _ops.reshape(images, [batch, count, channels, dims_of(weight)[2], *plane])
    shape = [batch, depth + padding[0] + padding[1], channels, *plane]
    out = _ops.index_sum(slices, _slice_indices(windows, channels), 1, shape)
    out = _ops.strided_slice(out, [1], [padding[0]], [padding[0] + depth], [1])
    return _ops.assign(_ops.transpose(out, [0, 1, 3, 4, 2] if channels_last else [0, 2, 1, 3, 4]))

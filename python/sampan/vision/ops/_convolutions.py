"""Deformable convolution, and the usual block around a plain one."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from sampan import _ops, nn
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import get_default_dtype
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn.functional._spatial_arguments import Sizes, integers_per_axis
from sampan.tensor import to_tensor
from sampan.tensor._precision import widened
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.vision.ops._boxes import cell_positions

__all__ = ["ConvNormActivation", "DeformConv2D", "deform_conv2d"]


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """`conv2d` in which each tap is read bilinearly at its own ``offset``, and multiplied by ``mask``.

    At each result, ``offset`` has a ``(y, x)`` for each of the ``deformable_groups`` of channels and each tap, along
    axis 1; ``mask`` has one number.
    """
    steps, margins, gaps = (
        integers_per_axis("deform_conv2d", *setting, 2)
        for setting in (("stride", stride), ("padding", padding), ("dilation", dilation))
    )
    if min(*steps, *gaps, groups, deformable_groups) < 1 or min(margins) < 0:
        raise ValueError(
            f"deform_conv2d: stride, dilation and the groups must be positive and padding not negative, "
            f"but they are {stride}, {dilation}, {groups}, {deformable_groups} and {padding}."
        )
    if x.ndim != 4 or weight.ndim != 4:
        raise ValueError(f"deform_conv2d: x and weight must be 4-D, but are {list(x.shape)} and {list(weight.shape)}.")
    batch, channels, *size = dims_of(x)
    outputs, members, *kernel = dims_of(weight)
    check_sizes(
        same_shape([channels, outputs % groups, channels % deformable_groups], [members * groups, 0, 0]),
        "deform_conv2d: x of shape {} and weight of shape {} do not go with groups={} and deformable_groups={}.",
        dims_of(x),
        dims_of(weight),
        groups,
        deformable_groups,
    )
    taps = kernel[0] * kernel[1]
    rows, columns = ((size[i] + 2 * margins[i] - gaps[i] * (kernel[i] - 1) - 1) // steps[i] + 1 for i in range(2))
    for label, operand, each in (("offset", offset, 2), ("mask", mask, 1)):
        wanted = [batch, deformable_groups * taps * each, rows, columns]
        if operand is not None:
            message = "(InvalidArgument) deform_conv2d: {} must have the shape {}, but has {}."
            check_sizes(same_shape(dims_of(operand), wanted), message, label, wanted, dims_of(operand))

    # Each group of channels that moves together counts as an image. Points are [images, rows, columns, taps, 2].
    images, depth = batch * deformable_groups, channels // deformable_groups

    def by_tap(operand: Tensor, each: int) -> Tensor:
        return _ops.transpose(_ops.reshape(operand, [images, taps, each, rows, columns]), [0, 3, 4, 1, 2])

    shifts = _ops.flip(by_tap(widened(offset), 2), 4)
    step, margin, gap = (to_tensor(pair[::-1], shifts.dtype) for pair in (steps, margins, gaps))
    windows = _ops.unsqueeze(cell_positions(rows, columns, shifts) * step - margin, 2)
    points = shifts + (windows + _ops.flatten(cell_positions(kernel[0], kernel[1], shifts), 0, 1) * gap)
    # Offsets start at zero, which puts padding exactly at -1. There Paddle takes the slope from outside.
    points = _ops.where(points <= -1, -2.0, points)
    planes = _ops.transpose(_ops.reshape(x, [images, depth, *size]), [0, 2, 3, 1])
    samples = _ops.sample_points(planes, _ops.flatten(points, 1, 3))
    if mask is not None:
        samples = samples * _ops.flatten(by_tap(mask, 1), 1, 3)

    pixels = rows * columns
    samples = _ops.transpose(_ops.reshape(samples, [batch, deformable_groups, pixels, taps, depth]), [0, 2, 3, 1, 4])
    samples = _ops.transpose(_ops.reshape(samples, [batch, pixels, taps, groups, members]), [0, 3, 1, 2, 4])
    filters = _ops.reshape(_ops.transpose(weight, [0, 2, 3, 1]), [groups, outputs // groups, taps * members])
    out = _ops.reshape(_ops.matmul(filters, _ops.flatten(samples, 3), False, True), [batch, outputs, rows, columns])
    return out if bias is None else out + _ops.reshape(bias, [outputs, 1, 1])


class DeformConv2D(nn.Layer):
    """`deform_conv2d` with learned filters of shape ``[out_channels, in_channels / groups, kh, kw]``."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        if weight_attr is False:
            raise AssertionError("DeformConv2D: weight_attr must not be False.")
        if groups < 1 or in_channels % groups:
            raise ValueError(f"DeformConv2D: in_channels={in_channels} must be divisible by groups={groups}.")
        self._in_channels = in_channels
        self._out_channels = out_channels
        self._kernel_size = integers_per_axis("DeformConv2D", "kernel_size", kernel_size, 2)
        self._stride = integers_per_axis("DeformConv2D", "stride", stride, 2)
        self._padding = integers_per_axis("DeformConv2D", "padding", padding, 2)
        self._dilation = integers_per_axis("DeformConv2D", "dilation", dilation, 2)
        self._deformable_groups = deformable_groups
        self._groups = groups
        self._channel_dim = 1
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        initializer = nn.initializer.Normal(0.0, math.sqrt(2 / max(in_channels * math.prod(self._kernel_size), 1)))
        shape = [out_channels, in_channels // groups, *self._kernel_size]
        self.weight = self.create_parameter(shape, weight_attr, default_initializer=initializer)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(
            x,
            offset,
            self.weight,
            self.bias,
            self._stride,
            self._padding,
            self._dilation,
            self._deformable_groups,
            self._groups,
            mask,
        )


class ConvNormActivation(nn.Sequential):
    """A convolution, then a norm and an activation unless they are None. By default, only strides shrink the image."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int] = 3,
        stride: int = 1,
        padding: int | Sequence[int] | None = None,
        groups: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = nn.BatchNorm2D,
        activation_layer: Callable[[], nn.Layer] | None = nn.ReLU,
        dilation: int = 1,
        bias: bool | None = None,
    ) -> None:
        if padding is None and isinstance(kernel_size, int):
            padding = (kernel_size - 1) // 2 * dilation
        elif padding is None:
            padding = [(size - 1) // 2 * dilation for size in kernel_size]  # type: ignore[union-attr]
        bias = norm_layer is None if bias is None else bias
        layers: list[nn.Layer] = [
            nn.Conv2D(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias_attr=bias)
        ]
        if norm_layer is not None:
            layers.append(norm_layer(out_channels))
        if activation_layer is not None:
            layers.append(activation_layer())
        super().__init__(*layers)

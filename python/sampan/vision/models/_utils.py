"""Parts that several models share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sampan import nn
from sampan.framework.param_attr import ParamAttr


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


def _make_divisible(v: float, divisor: int = 8, min_value: int | None = None) -> int:
    """The nearest multiple of `divisor`, or the next one if that would lose more than a tenth."""
    rounded = max(divisor if min_value is None else min_value, int(v + divisor / 2) // divisor * divisor)
    return rounded + divisor if rounded < 0.9 * v else rounded


def uniform_within(bound: float) -> ParamAttr:
    return ParamAttr(initializer=nn.initializer.Uniform(-bound, bound))

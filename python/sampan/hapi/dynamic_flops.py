"""Counting a network's multiply-adds, by the same rules as Paddle."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sampan
from sampan import nn
from sampan._core import Tensor
from sampan.hapi._observation import observe, shapes_of
from sampan.utils._table import format_table

__all__ = ["flops"]


def _conv(layer: Any, x: Tensor, out: Tensor) -> int:
    window = layer._in_channels // layer._groups * math.prod(layer.weight.shape[2:])
    return int(out.size * (window + (layer.bias is not None)))


def _adaptive_pool(layer: Any, x: Tensor, out: Tensor) -> int:
    window = math.prod(before // after for before, after in zip(x.shape, out.shape, strict=True))
    return int(out.size * (window + 1))


_RULES: dict[type, Callable[[Any, Tensor, Tensor], int]] = {
    **dict.fromkeys(
        [nn.Conv1D, nn.Conv2D, nn.Conv3D, nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose], _conv
    ),
    **dict.fromkeys([nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D], _adaptive_pool),
    **dict.fromkeys([nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D, nn.LeakyReLU], lambda layer, x, out: int(out.size)),
    **dict.fromkeys([nn.BatchNorm, nn.BatchNorm2D], lambda layer, x, out: 2 * int(x.size)),
    **dict.fromkeys([nn.Dropout, nn.ReLU, nn.ReLU6], lambda layer, x, out: 0),
    nn.Linear: lambda layer, x, out: int(out.size) * layer.weight.shape[0],
}


def flops(
    net: nn.Layer,
    input_size: Sequence[int],
    custom_ops: Mapping[type, Callable[[Any, Any, Any], None]] | None = None,
    print_detail: bool = False,
) -> int:
    """Print and return the multiply-adds of the network's innermost layers, for an input of shape ``input_size``.

    A kind of layer without a rule is named, and counts as none. ``custom_ops`` maps a class to a function of a layer,
    its inputs and its output, which adds to ``layer.total_ops``.
    """
    if not isinstance(net, nn.Layer):
        raise TypeError(f"flops takes a Layer, but got {type(net).__name__}.")
    custom = custom_ops or {}
    leaves = [layer for layer in net.sublayers(include_self=True) if not layer._sub_layers]
    shapes: dict[nn.Layer, tuple[Any, Any]] = {}

    def count(layer: Any, inputs: Any, output: Any) -> None:
        shapes[layer] = shapes_of(inputs[0] if inputs else None), shapes_of(output)
        if type(layer) in custom:
            custom[type(layer)](layer, inputs, output)
        elif type(layer) in _RULES:
            layer.total_ops += _RULES[type(layer)](layer, inputs[0], output)

    with contextlib.ExitStack() as undo:
        for layer in leaves:
            layer.total_ops = 0
            undo.callback(delattr, layer, "total_ops")
        observe(net, [sampan.zeros(list(input_size))], leaves, count)
        rows = [
            (layer.full_name(), *shapes[layer], sum(item.size for item in layer.parameters()), int(layer.total_ops))
            for layer in shapes
        ]
    if unknown := sorted({type(layer).__name__ for layer in shapes if type(layer) not in {*_RULES, *custom}}):
        print(f"Counted as no operations, for want of a rule: {', '.join(unknown)}")
    if print_detail:
        print(format_table(["Layer Name", "Input Shape", "Output Shape", "Params", "Flops"], rows))
    total: int = sum(row[-1] for row in rows)
    print(f"Total Flops: {total}     Total Params: {sum(row[-2] for row in rows)}")
    return total

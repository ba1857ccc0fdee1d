"""Cutting images into sliding blocks, and adding those back together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.dtype import int64
from sampan.tensor._size_checks import all_of, check_sizes, same_shape
from sampan.tensor._sizes import Size, as_list

__all__ = ["fold", "unfold"]

_Pair: TypeAlias = Size | Sequence[Size]


def window_positions(taps: Size, dilation: Size, count: Size, stride: Size) -> Tensor:
    """``[taps, count]``: where along a padded axis each tap of each window lies."""
    return _ops.unsqueeze(_ops.progression(taps, 0, dilation, int64), 1) + _ops.progression(count, 0, stride, int64)


def _pair(function: str, name: str, value: Any, least: int = 1) -> list[Any]:
    items = as_list(value)
    if len(items) not in (1, 2) or any(not isinstance(item, Tensor) and item < least for item in items):
        raise ValueError(
            f"(InvalidArgument) {function}: {name} must be one or two integers of at least {least}, but is {value}."
        )
    return [items[0], items[-1]]


class _Blocks:
    """Where the blocks lie in an image of some size."""

    def __init__(
        self, function: str, size: list[Any], kernel_sizes: _Pair, strides: _Pair, paddings: _Pair, dilations: _Pair
    ) -> None:
        self.kernel = _pair(function, "kernel_sizes", kernel_sizes)
        steps = _pair(function, "strides", strides)
        gaps = _pair(function, "dilations", dilations)
        margins = as_list(paddings)
        halves = (margins[:2], margins[2:]) if len(margins) == 4 else (margins, margins)
        before, after = (_pair(function, "paddings", half, 0) for half in halves)
        self.paddings = [0, 0, 0, 0, before[0], after[0], before[1], after[1]]
        self.padded = [size[i] + before[i] + after[i] for i in range(2)]
        self.counts = [(self.padded[i] - gaps[i] * (self.kernel[i] - 1) - 1) // steps[i] + 1 for i in range(2)]
        check_sizes(
            all_of(*(count >= 1 for count in self.counts)),
            "(InvalidArgument) {}: blocks of size {} with dilations {} do not fit an image of size {} "
            "with paddings {}.",
            function,
            self.kernel,
            gaps,
            size,
            paddings,
        )
        rows, columns = (window_positions(self.kernel[i], gaps[i], self.counts[i], steps[i]) for i in range(2))
        # They broadcast to [kernel height, kernel width, rows of blocks, columns of blocks].
        self.indices = [_ops.unsqueeze(rows, [1, 3]), _ops.unsqueeze(columns, [0, 2])]


def unfold(
    x: Tensor,
    kernel_sizes: _Pair,
    strides: _Pair = 1,
    paddings: _Pair = 0,
    dilations: _Pair = 1,
    name: str | None = None,
) -> Tensor:
    """Each block that a convolution would see, as a column: ``[N, C, H, W]`` gives ``[N, C * kh * kw, blocks]``.

    Four ``paddings`` are top, left, bottom and right.

    >>> unfold(sampan.ones([2, 3, 4, 6]), 2, strides=2).shape
    paddle.Size([2, 12, 6])
    """
    if x.ndim != 4:
        raise AssertionError(f"unfold: x must be [N, C, H, W], but its shape is {list(x.shape)}.")
    batch, channels, *size = dims_of(x)
    blocks = _Blocks("unfold", size, kernel_sizes, strides, paddings, dilations)
    columns = _ops.index_get(_ops.pad(x, blocks.paddings, 0), blocks.indices, 2)
    return _ops.reshape(
        columns, [batch, channels * blocks.kernel[0] * blocks.kernel[1], blocks.counts[0] * blocks.counts[1]]
    )


@aliases(
    x="input",
    output_sizes="output_size",
    kernel_sizes="kernel_size",
    strides="stride",
    paddings="padding",
    dilations="dilation",
)
def fold(
    x: Tensor,
    output_sizes: _Pair,
    kernel_sizes: _Pair,
    strides: _Pair = 1,
    paddings: _Pair = 0,
    dilations: _Pair = 1,
    name: str | None = None,
) -> Tensor:
    """The adjoint of `unfold`: images of ``output_sizes`` in which overlapping blocks add up."""
    if x.ndim != 3:
        raise AssertionError(f"fold: x must be [N, C * kh * kw, blocks], but its shape is {list(x.shape)}.")
    blocks = _Blocks("fold", _pair("fold", "output_sizes", output_sizes), kernel_sizes, strides, paddings, dilations)
    batch, depth, count = dims_of(x)
    taps = blocks.kernel[0] * blocks.kernel[1]
    check_sizes(
        same_shape([depth % taps, count], [0, blocks.counts[0] * blocks.counts[1]]),
        "(InvalidArgument) fold: x must be [N, C * {}, {} * {}] for an image of size {} and blocks of size {}, "
        "but its shape is {}.",
        taps,
        *blocks.counts,
        output_sizes,
        blocks.kernel,
        dims_of(x),
    )
    columns = _ops.reshape(x, [batch, depth // taps, *blocks.kernel, *blocks.counts])
    padded = _ops.index_sum(columns, blocks.indices, 2, [batch, depth // taps, *blocks.padded])
    return _ops.pad(padded, [-margin for margin in blocks.paddings], 0)

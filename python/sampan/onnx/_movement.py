"""Operators that rearrange tensors, and the effects, which are left out."""

from __future__ import annotations

import warnings
from typing import Any

from sampan.onnx._builder import Builder, Operand, Size, Value, translates

_END = 2**62


@translates()
def _reshape(g: Builder, x: Value, shape: list[Size]) -> str:
    return g.reshape(x, g.sizes(shape))


@translates()
def _expand(g: Builder, x: Value, shape: list[Size]) -> str:
    return g.node("Expand", x, g.sizes([1 if size == -1 else size for size in shape]))


@translates()
def _transpose(g: Builder, x: Value, perm: list[int]) -> Operand:
    return g.transpose(x, [axis % x.rank for axis in perm])


@translates("squeeze", "unsqueeze")
def _squeeze(g: Builder, x: Value, axis: list[int], all: bool = False) -> Operand:
    return g.node(g.operator.capitalize(), x, g.constant(axis)) if axis else x


@translates()
def strided_slice(
    g: Builder, x: Operand, axes: list[int], starts: list[Size], ends: list[Size], strides: list[int]
) -> Operand:
    return g.node("Slice", x, g.sizes(starts), g.sizes(ends), g.constant(axes), g.constant(strides)) if axes else x


@translates()
def select(g: Builder, x: Operand, axis: int, index: Size) -> str:
    return g.node("Gather", x, g.size(index), axis=axis)


@translates()
def _unfold(g: Builder, x: Value, axis: int, size: Size, step: Size) -> Operand:
    axis %= x.rank
    end = g.node("Add", g.node("Sub", g.size_of(x, axis), g.size(size)), g.constant(1))
    starts = g.unsqueeze(g.node("Range", g.constant(0), end, g.size(step)), 1)
    windows = g.node("Gather", x, g.node("Add", starts, g.count_to(g.size(size))), axis=axis)
    return g.transpose(windows, [*range(axis + 1), *range(axis + 2, x.rank + 1), axis + 1])


@translates()
def _diagonal(g: Builder, x: Value, offset: int, axis1: int, axis2: int) -> str:
    pair = [axis1 % x.rank, axis2 % x.rank]
    matrices = g.transpose(x, [axis for axis in range(x.rank) if axis not in pair] + pair)
    corner = g.slice(matrices, [-2, -1], [max(-offset, 0), max(offset, 0)], [_END, _END])
    length = g.node("Min", g.size_of(corner, -2), g.size_of(corner, -1))
    places = g.node(
        "Expand",
        g.unsqueeze(g.count_to(length), 1),
        g.node("Concat", g.node("Shape", corner, end=-2), g.sizes([length, 1]), axis=0),
    )
    return g.node("Squeeze", g.node("GatherElements", corner, places, axis=-1), g.constant([-1]))


@translates("require", "raise_if", "print")
def _left_out(g: Builder, x: Value | None = None, **message: Any) -> list[Value]:
    warnings.warn("ONNX cannot print or raise, so the export leaves out the graph's prints and checks.", stacklevel=1)
    return [] if x is None else [x]


@translates()
def _concat(g: Builder, x: list[Value], axis: int) -> str:
    return g.node("Concat", *x, axis=axis)


@translates()
def _split(g: Builder, x: Value, sections: list[Size], axis: int) -> list[str]:
    return g.several(len(sections), "Split", x, g.sizes(sections), axis=axis)


@translates()
def _flip(g: Builder, x: Value, axis: list[int]) -> Operand:
    return strided_slice(g, x, axis, [-1] * len(axis), [-_END] * len(axis), [-1] * len(axis))


@translates()
def _roll(g: Builder, x: Operand, shifts: list[Size], axis: list[int]) -> Operand:
    for shift, along in zip(shifts, axis, strict=True):
        size = g.size_of(x, along)
        x = g.node("Gather", x, g.node("Mod", g.node("Sub", g.count_to(size), g.size(shift)), size), axis=along)
    return x


@translates()
def _pad(g: Builder, x: Value, paddings: list[Size], value: Value) -> str:
    sizes = paddings[::2] + paddings[1::2]
    # Cutting comes last, since onnxruntime 1.23 does not pad an axis that the same node cuts to nothing.
    cuts = [min(size, 0) if isinstance(size, int) else 0 for size in sizes]
    kept = [0 if cut else size for size, cut in zip(sizes, cuts, strict=True)]
    padded = g.node("Pad", x, g.sizes(kept), g.scalar(value, g.dtype))
    return g.node("Pad", padded, g.constant(cuts)) if any(cuts) else padded


@translates()
def _pad_indices(g: Builder, size: Size, before: Size, after: Size, mode: str) -> str:
    last = g.node("Sub", g.size(size), g.constant(1))
    end = g.node("Add", g.size(size), g.size(after))
    places = g.node("Range", g.node("Neg", g.size(before)), end, g.constant(1))
    if mode == "circular":
        return g.node("Mod", places, g.size(size))
    if mode == "replicate":
        return g.node("Clip", places, g.constant(0), last)
    return g.node("Sub", last, g.node("Abs", g.node("Sub", last, g.node("Abs", places))))


@translates("tril", "triu")
def _triangle(g: Builder, x: Value, diagonal: Size) -> str:
    return g.node("Trilu", x, g.size(diagonal), upper=g.operator == "triu")

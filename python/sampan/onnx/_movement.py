"""Operators that make tensors, rearrange them and index them, and lists."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from sampan.onnx._builder import Builder, Operand, Size, Value, require, translates

_END = 2**62


@translates()
def _constant(g: Builder, value: dict[str, Any]) -> str:
    items = value["elements"].split(",") if value["elements"] else []
    parse = int if np.dtype(g.dtype).kind in "biu" else float
    return g.constant(np.array([parse(item) for item in items], g.dtype).reshape(value["shape"]), g.dtype)


@translates()
def _dim_size(g: Builder, x: Value, axis: int) -> str:
    return g.size_of(x, axis)


@translates()
def _item(g: Builder, x: Value) -> Operand:
    return g.scalar(x, g.dtype)


@translates()
def _cast(g: Builder, x: Value, dtype: str) -> Operand:
    return g.cast(x, dtype)


@translates("overwrite", "set_value")
def _overwrite(g: Builder, x: Value, value: Value) -> str:
    return g.node("Expand", g.cast(value, g.dtype), g.node("Shape", x))


@translates()
def _full(g: Builder, shape: list[Size], value: Value, dtype: str) -> str:
    return g.node("Expand", g.scalar(value, dtype), g.sizes(shape))


@translates()
def _from_dims(g: Builder, values: list[Size]) -> str:
    return g.sizes(values)


@translates()
def _progression(g: Builder, count: Size, start: Value, step: Value, dtype: str) -> Operand:
    wide = "int64" if np.dtype(dtype).kind in "iu" else "float64"
    offsets = g.node("Mul", g.cast(g.count_to(g.size(count)), wide), g.scalar(step, wide))
    return g.cast(g.node("Add", offsets, g.scalar(start, wide)), dtype)


@translates()
def _arange_length(g: Builder, start: Value, end: Value, step: Value, dtype: str) -> str:
    real = "float32" if dtype == "float32" else "float64"
    steps = g.node("Div", g.node("Sub", g.scalar(end, real), g.scalar(start, real)), g.scalar(step, real))
    return g.node("Max", g.cast(g.node("Ceil", steps), "int64"), g.constant(0))


@translates()
def _linspace(g: Builder, start: Value, stop: Value, num: Size, dtype: str) -> Operand:
    first = g.scalar(start, "float64")
    gaps = g.cast(g.node("Max", g.node("Sub", g.size(num), g.constant(1)), g.constant(1)), "float64")
    fractions = g.node("Div", g.cast(g.count_to(g.size(num)), "float64"), gaps)
    return g.cast(
        g.node("Add", first, g.node("Mul", fractions, g.node("Sub", g.scalar(stop, "float64"), first))), dtype
    )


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
def _strided_slice(
    g: Builder, x: Operand, axes: list[int], starts: list[Size], ends: list[Size], strides: list[int]
) -> Operand:
    return g.node("Slice", x, g.sizes(starts), g.sizes(ends), g.constant(axes), g.constant(strides)) if axes else x


@translates()
def _select(g: Builder, x: Operand, axis: int, index: Size) -> str:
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
    return _strided_slice(g, x, axis, [-1] * len(axis), [-_END] * len(axis), [-1] * len(axis))


@translates()
def _roll(g: Builder, x: Operand, shifts: list[Size], axis: list[int]) -> Operand:
    for shift, along in zip(shifts, axis, strict=True):
        size = g.size_of(x, along)
        x = g.node("Gather", x, g.node("Mod", g.node("Sub", g.count_to(size), g.size(shift)), size), axis=along)
    return x


@translates()
def _pad(g: Builder, x: Value, paddings: list[Size], value: Value) -> str:
    return g.node("Pad", x, g.sizes(paddings[::2] + paddings[1::2]), g.scalar(value, g.dtype))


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


@translates("gather", "index_select")
def _gather(g: Builder, x: Value, index: Value, axis: int) -> str:
    return g.node("Gather", x, index, axis=axis)


@translates()
def _gather_nd(g: Builder, x: Operand, index: Value) -> str:
    return g.node("GatherND", x, g.cast(index, "int64"))


@translates()
def _take_along_axis(g: Builder, x: Operand, indices: Value, axis: int) -> str:
    return g.node("GatherElements", x, indices, axis=axis)


def _indexed(g: Builder, x: Operand, rank: int, indices: list[Value], axis: int) -> Operand:
    if len(indices) == 1:
        return g.node("Gather", x, indices[0], axis=axis)
    wide = [g.cast(index, "int64") for index in indices]
    shape = g.node("Shape", g.node("Max", *wide))
    points = g.node("Concat", *(g.unsqueeze(g.node("Expand", index, shape), -1) for index in wide), axis=-1)
    end, depth = axis + len(indices), max(index.rank for index in indices)
    picked = g.node("GatherND", g.transpose(x, [*range(axis, end), *range(axis), *range(end, rank)]), points)
    return g.transpose(
        picked, [*range(depth, depth + axis), *range(depth), *range(depth + axis, depth + axis + rank - end)]
    )


@translates()
def _index_get(g: Builder, x: Value, indices: list[Value], axis: int) -> Operand:
    return _indexed(g, x, x.rank, indices, axis % x.rank)


def _written(g: Builder, x: Operand, value: Value, read: Callable[[Operand], Operand], adds: bool = False) -> str:
    """``x`` with ``value`` in the places that ``read`` takes from it."""
    shape = g.node("Shape", x)
    places = read(g.reshape(g.count_to(g.node("Size", x)), shape))
    values = g.node("Expand", g.cast(value, g.dtype), g.node("Shape", places))
    flat = [g.reshape(operand, [-1]) for operand in (x, places, values)]
    return g.reshape(g.node("ScatterElements", *flat, reduction="add" if adds else "none"), shape)


@translates()
def _slice_scatter(g: Builder, x: Value, value: Value, **bounds: Any) -> str:
    return _written(g, x, value, lambda places: _strided_slice(g, places, **bounds))


@translates()
def _select_scatter(g: Builder, x: Value, value: Value, axis: int, index: Size) -> str:
    return _written(g, x, value, lambda places: _select(g, places, axis, index))


@translates()
def _index_put(g: Builder, x: Value, indices: list[Value], value: Value, accumulate: bool, axis: int) -> str:
    return _written(g, x, value, lambda places: _indexed(g, places, x.rank, indices, axis % x.rank), accumulate)


@translates()
def _index_add(g: Builder, x: Value, index: Value, axis: int, value: Value) -> str:
    return _index_put(g, x, [index], value, True, axis)


@translates()
def _put_along_axis(g: Builder, x: Value, indices: Value, values: Value, axis: int, accumulate: bool) -> str:
    return _written(g, x, values, lambda places: _take_along_axis(g, places, indices, axis), accumulate)


@translates()
def _scatter(g: Builder, x: Value, index: Value, updates: Value, overwrite: bool) -> str:
    require(overwrite, "overwrite=False")
    return _index_put(g, x, [index], updates, False, 0)


@translates()
def _scatter_nd_add(g: Builder, x: Value, index: Value, updates: Value) -> str:
    return _written(g, x, updates, lambda places: _gather_nd(g, places, index), True)


@translates()
def _embedding(g: Builder, x: Value, weight: Value, padding_idx: int, scale_grad_by_freq: bool) -> str:
    rows = g.node("Gather", weight, x)
    if padding_idx < 0:
        return rows
    return g.node("Where", g.unsqueeze(g.node("Equal", x, g.constant(padding_idx, x.dtype)), -1), g.number(0), rows)


@translates()
def _one_hot(g: Builder, x: Value, num_classes: Size) -> Operand:
    return g.cast(g.node("Equal", g.unsqueeze(g.cast(x, "int64"), -1), g.count_to(g.size(num_classes))), g.dtype)


@translates()
def _nonzero(g: Builder, x: Value) -> Operand:
    return g.transpose(g.node("NonZero", g.cast(x, "bool")), [1, 0])


@translates()
def _mask_indices(g: Builder, mask: Value, shape: list[Size]) -> str:
    return g.node("NonZero", mask)


@translates()
def _topk(g: Builder, x: Value, k: Size | str, axis: int, largest: bool) -> list[str]:
    return g.several(2, "TopK", x, g.sizes([k]), axis=axis, largest=largest)


@translates()
def _sort(g: Builder, x: Value, axis: int, descending: bool) -> list[str]:
    return _topk(g, x, g.size_of(x, axis), axis, descending)


@translates()
def _list_new(g: Builder, dtype: str, depth: int) -> Operand:
    require(depth == 1, "a list of lists")
    return g.as_type(Value("", g.results[0]), g.results[0])


@translates()
def _list_length(g: Builder, list: Value) -> str:
    return g.node("SequenceLength", list)


@translates()
def _list_read(g: Builder, list: Value, index: Value) -> str:
    return g.node("SequenceAt", list, g.scalar(index, "int64"))


@translates()
def _list_shorten(g: Builder, list: Value) -> str:
    return g.node("SequenceErase", list)


@translates()
def _list_write(g: Builder, list: Value, index: Value, item: Value, sparse: bool) -> str:
    require(not sparse, "a gap in the list")
    (type,) = g.results
    before, position = g.as_type(list, type), g.scalar(index, "int64")
    replacing, appending = g.inner(), g.inner()
    replaced = replacing.node("SequenceInsert", replacing.node("SequenceErase", before, position), item, position)
    return g.node(
        "If",
        g.node("Less", position, g.node("SequenceLength", before)),
        then_branch=replacing.subgraph([], [(replaced, type)]),
        else_branch=appending.subgraph([], [(appending.node("SequenceInsert", before, item), type)]),
    )


@translates()
def _list_join(g: Builder, list: Value, like: Value, axis: int, stack: bool) -> str:
    return g.node("ConcatFromSequence", list, axis=axis, new_axis=stack)

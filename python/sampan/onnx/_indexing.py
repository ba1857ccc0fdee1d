"""Reading and writing at chosen positions, and finding such positions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan.onnx._builder import Builder, Operand, Size, Type, Value, translates
from sampan.onnx._movement import select, strided_slice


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
    return _written(g, x, value, lambda places: strided_slice(g, places, **bounds))


@translates()
def _select_scatter(g: Builder, x: Value, value: Value, axis: int, index: Size) -> str:
    return _written(g, x, value, lambda places: select(g, places, axis, index))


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
    if not overwrite:  # the rows named are sums of their updates alone
        x = Value(_index_put(g, x, [index], Value(g.number(0), Type(g.dtype)), False, 0), x.type)
    return _index_put(g, x, [index], updates, not overwrite, 0)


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

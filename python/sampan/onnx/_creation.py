"""Operators that make tensors and numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from sampan.onnx._builder import Builder, Operand, Size, Value, translates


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

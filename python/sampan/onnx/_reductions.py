"""Reductions and scans."""

from __future__ import annotations

from sampan.onnx._builder import Builder, Operand, Type, Value, translates


@translates("sum", "mean", "prod", "max", "min")
def _reduction(g: Builder, x: Value, axis: list[int], keepdim: bool) -> Operand:
    converted = g.cast(x, g.dtype)
    kind = f"Reduce{g.operator.capitalize()}"
    return g.node(kind, converted, g.constant(axis), keepdims=keepdim) if x.rank else converted


@translates("all", "any")
def _truth(g: Builder, x: Value, axis: list[int], keepdim: bool) -> Operand:
    flip = "Not" if g.operator == "all" else "Identity"
    marks = g.cast(g.node(flip, g.cast(x, "bool")), "int64")
    count = g.node("ReduceSum", marks, g.constant(axis), keepdims=keepdim) if x.rank else marks
    return g.node(flip, g.cast(count, "bool"))


@translates("argmax", "argmin")
def _extreme_position(g: Builder, x: Value, axis: int, keepdim: bool) -> str:
    return g.node("ArgMax" if g.operator == "argmax" else "ArgMin", x, axis=axis, keepdims=keepdim)


@translates()
def _cumsum(g: Builder, x: Value, axis: int, reverse: bool) -> str:
    return g.node("CumSum", g.cast(x, g.dtype), g.constant(axis), reverse=reverse)


@translates()
def _cumprod(g: Builder, x: Value, axis: int) -> Operand:
    order = list(range(x.rank))
    order[0], order[axis] = order[axis], order[0]
    rows, body = g.transpose(g.cast(x, g.dtype), order), g.inner()
    type = Type(g.dtype, ("?",) * (x.rank - 1))
    so_far, row = (Value(g.new_name(), type) for _ in range(2))
    step = body.subgraph([so_far, row], [(body.node("Mul", so_far, row), type)] * 2)
    ones = g.node("Expand", g.number(1), g.node("Shape", rows, start=1))
    return g.transpose(g.several(2, "Scan", ones, rows, body=step, num_scan_inputs=1)[1], order)

"""Our operators take more than ONNX's. These bring such operands to what a rule can translate, and its results back."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from sampan.onnx._builder import RULES, Builder, Operand, Type, Value

_NARROW_DTYPES = {"bool", "uint8", "int8", "int16"}
# ONNX has no arithmetic on bools, and only some on short integers.
_ARITHMETIC = {
    *("add", "subtract", "multiply", "pow", "square", "negative", "abs", "sign", "scale", "clip", "isfinite"),
    *("maximum", "minimum", "less_than", "less_equal", "greater_than", "greater_equal"),
    *("sum", "mean", "prod", "max", "min", "argmax", "argmin", "cumsum", "cumprod", "sort", "topk"),
}
# These take the axis 0 or -1 of a tensor that has none.
_ALONG_AN_AXIS = {"softmax", "log_softmax", "argmax", "argmin", "cumsum", "cumprod", "sort", "topk"}


def translate(g: Builder, operands: dict[str, Any]) -> list[Operand]:
    """The results of the builder's current operator."""
    if g.operator in _ALONG_AN_AXIS and operands["x"].rank == 0:
        return _as_vector(g, operands)
    if g.operator == "mean" and operands["x"].dtype == "bool":  # any fraction but zero is true
        g.operator = "any"
    narrow = [name for name, item in operands.items() if isinstance(item, Value) and item.dtype in _NARROW_DTYPES]
    if g.operator in _ARITHMETIC and narrow:
        return _in_int32(g, operands, narrow)
    results = RULES[g.operator](g, **operands)
    return results if isinstance(results, list) else [results]


def _as_vector(g: Builder, operands: dict[str, Any]) -> list[Operand]:
    x = operands["x"]
    vector = Value(g.reshape(x, [1]), Type(x.dtype, (1,)))
    return [g.reshape(result, []) for result in translate(g, {**operands, "x": vector})]


def _in_int32(g: Builder, operands: dict[str, Any], narrow: list[str]) -> list[Operand]:
    wanted = g.results
    g.results = [replace(type, dtype="int32") if type.dtype in _NARROW_DTYPES else type for type in wanted]
    wide = {name: g.converted(operands[name], "int32") for name in narrow}
    results = translate(g, {**operands, **wide})
    return [g.cast(result, type.dtype) for result, type in zip(results, wanted, strict=True)]

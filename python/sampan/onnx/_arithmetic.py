"""Elementwise operators, and softmax."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from sampan.onnx._builder import RULES, Builder, Operand, Rule, Value, translates

_RENAMED = {
    **{name: name.capitalize() for name in ["abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh"]},
    **{name: name.capitalize() for name in ["erf", "exp", "log", "pow", "reciprocal", "relu", "sigmoid", "sign"]},
    **{name: name.capitalize() for name in ["add", "equal", "mish", "sin", "sinh", "sqrt", "tan", "tanh"]},
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "negative": "Neg",
    "maximum": "Max",
    "minimum": "Min",
    "less_than": "Less",
    "less_equal": "LessOrEqual",
    "greater_than": "Greater",
    "greater_equal": "GreaterOrEqual",
    "hardswish": "HardSwish",
    "assign": "Identity",
    "detach": "Identity",
    "list_detach": "Identity",
}

_COMPOSED: dict[str, Callable[[Builder, Value], Operand]] = {
    "square": lambda g, x: g.node("Mul", x, x),
    "rsqrt": lambda g, x: g.node("Reciprocal", g.node("Sqrt", x)),
    "expm1": lambda g, x: g.node("Sub", g.node("Exp", x), g.number(1)),
    "log1p": lambda g, x: g.node("Log", g.node("Add", x, g.number(1))),
    "log2": lambda g, x: g.node("Div", g.node("Log", x), g.number(math.log(2))),
    "log10": lambda g, x: g.node("Div", g.node("Log", x), g.number(math.log(10))),
    "silu": lambda g, x: g.node("Mul", x, g.node("Sigmoid", x)),
    "isnan": lambda g, x: g.node("Not", g.node("Equal", x, x)),
    "isinf": lambda g, x: g.node("IsInf", g.cast(x, "float64")),
    "isfinite": lambda g, x: g.node("Equal", g.node("Sub", x, x), g.constant(0, x.dtype)),
    "logical_not": lambda g, x: g.node("Not", g.cast(x, "bool")),
    "bitwise_not": lambda g, x: g.node("Not" if x.dtype == "bool" else "BitwiseNot", x),
}


def _renamed(kind: str) -> Rule:
    return lambda g, **operands: g.node(kind, *(operands[name] for name in sorted(operands)))


RULES.update({name: _renamed(kind) for name, kind in _RENAMED.items()}, **_COMPOSED)


def _is_whole(dtype: str) -> bool:
    return np.dtype(dtype).kind in "biu"


@translates("floor", "ceil", "round")
def _rounding(g: Builder, x: Value) -> Operand:
    return g.cast(x, g.dtype) if _is_whole(x.dtype) else g.node(g.operator.capitalize(), x)


@translates()
def _trunc(g: Builder, x: Operand) -> Operand:
    return x if _is_whole(g.dtype) else g.node("Mul", g.node("Sign", x), g.node("Floor", g.node("Abs", x)))


@translates()
def _truncate_divide(g: Builder, x: Value, y: Value) -> Operand:
    return _trunc(g, g.node("Div", x, y))


@translates()
def _remainder(g: Builder, x: Value, y: Value) -> str:
    if _is_whole(x.dtype):
        return g.node("Mod", x, y)
    rest = g.node("Mod", x, y, fmod=1)
    has_wrong_sign = g.node("Less", g.node("Mul", g.node("Sign", rest), y), g.number(0))
    return g.node("Where", has_wrong_sign, g.node("Add", rest, y), rest)


@translates()
def _floor_divide(g: Builder, x: Value, y: Value) -> str:
    rest = _remainder(g, x, y)
    if not _is_whole(x.dtype):
        return g.node("Round", g.node("Div", g.node("Sub", x, rest), y))
    # `Div` rounds toward zero. Taking the remainder off first could overflow.
    quotient = g.node("Div", x, y)
    is_too_high = g.node("Not", g.node("Equal", g.node("Sub", x, g.node("Mul", quotient, y)), rest))
    return g.node("Sub", quotient, g.cast(is_too_high, x.dtype))


@translates()
def _atan2(g: Builder, x: Value, y: Value) -> str:
    zero = g.number(0)
    at_origin = g.node("And", g.node("Equal", x, zero), g.node("Equal", y, zero))
    angle = g.node("Where", at_origin, zero, g.node("Atan", g.node("Div", x, y)))
    half_turn = g.node("Where", g.node("Less", x, zero), g.number(-math.pi), g.number(math.pi))
    return g.node("Where", g.node("Less", y, zero), g.node("Add", angle, half_turn), angle)


@translates()
def _hypot(g: Builder, x: Value, y: Value) -> Operand:
    squares = [g.node("Mul", wide, wide) for wide in (g.cast(x, "float64"), g.cast(y, "float64"))]
    return g.cast(g.node("Sqrt", g.node("Add", *squares)), g.dtype)


@translates()
def _logaddexp(g: Builder, x: Value, y: Value) -> str:
    gap = g.node("Where", g.node("Equal", x, y), g.number(0), g.node("Abs", g.node("Sub", x, y)))
    return g.node("Add", g.node("Max", x, y), g.node("Softplus", g.node("Neg", gap)))


@translates()
def _not_equal(g: Builder, x: Value, y: Value) -> str:
    return g.node("Not", g.node("Equal", x, y))


@translates(*(f"{family}_{name}" for family in ("logical", "bitwise") for name in ("and", "or", "xor")))
def _logic(g: Builder, x: Value, y: Value) -> str:
    kind = g.operator.partition("_")[2].capitalize()
    return g.node(kind, g.cast(x, "bool"), g.cast(y, "bool")) if g.dtype == "bool" else g.node(f"Bitwise{kind}", x, y)


@translates()
def _where(g: Builder, condition: Value, x: Value, y: Value) -> Operand:
    if g.dtype != "bool":
        return g.node("Where", condition, g.cast(x, g.dtype), g.cast(y, g.dtype))
    return g.node("Or", g.node("And", condition, x), g.node("And", g.node("Not", condition), y))


@translates()
def _scale(g: Builder, x: Value, factor: Value, bias: Value) -> str:
    return g.node("Add", g.node("Mul", x, factor), bias)


@translates()
def _lerp(g: Builder, x: Value, y: Value, weight: Value) -> str:
    return g.node("Add", x, g.node("Mul", weight, g.node("Sub", y, x)))


@translates()
def _clip(g: Builder, x: Value, low: Value, high: Value) -> str:
    return g.node("Min", g.node("Max", x, low), high)


@translates()
def _hardtanh(g: Builder, x: Value, low: float, high: float) -> str:
    return g.node("Clip", x, g.number(low), g.number(high))


@translates()
def _hardsigmoid(g: Builder, x: Value, slope: float, offset: float) -> str:
    return g.node("HardSigmoid", x, alpha=float(slope), beta=float(offset))


@translates()
def _leaky_relu(g: Builder, x: Value, negative_slope: float) -> str:
    return g.node("LeakyRelu", x, alpha=float(negative_slope))


@translates()
def _prelu(g: Builder, x: Value, weight: Value) -> str:
    return g.node("PRelu", x, weight)


@translates()
def _elu(g: Builder, x: Value, alpha: float, input_scale: float, output_scale: float) -> str:
    curve = g.node("Sub", g.node("Exp", g.node("Mul", x, g.number(input_scale))), g.number(1))
    joined = g.node("Where", g.node("Greater", x, g.number(0)), x, g.node("Mul", curve, g.number(alpha)))
    return g.node("Mul", joined, g.number(output_scale))


@translates()
def _gelu(g: Builder, x: Value) -> str:
    gate = g.node("Add", g.node("Erf", g.node("Div", x, g.number(math.sqrt(2)))), g.number(1))
    return g.node("Mul", g.node("Mul", x, gate), g.number(0.5))


@translates()
def _gelu_tanh(g: Builder, x: Value) -> str:
    cubic = g.node("Add", x, g.node("Mul", g.node("Mul", g.node("Mul", x, x), x), g.number(0.044715)))
    return g.node("Mul", x, g.node("Sigmoid", g.node("Mul", cubic, g.number(math.sqrt(8 / math.pi)))))


@translates()
def _softplus(g: Builder, x: Value, beta: float, threshold: float) -> str:
    scaled = g.node("Mul", x, g.number(beta))
    smooth = g.node("Div", g.node("Softplus", scaled), g.number(beta))
    return g.node("Where", g.node("Greater", scaled, g.number(threshold)), x, smooth)


@translates("softmax", "log_softmax")
def _softmax(g: Builder, x: Value, axis: int) -> str:
    return g.node("Softmax" if g.operator == "softmax" else "LogSoftmax", x, axis=axis)

"""Reads an operator's ``elementwise`` expressions, from which the code of every device is made."""

from __future__ import annotations

import re
from dataclasses import dataclass

from codegen.declarations import DTYPE_GROUPS, Argument, DeclarationError, Operator

# What simd/vector_math.h and simd/elementwise_functions.h define. With any other call, float32 is computed as float64.
CHEAP_FUNCTIONS = {"abs", "ceil", "copysign", "floor", "max", "min", "rint", "signbit", "trunc"}
VECTOR_FUNCTIONS = CHEAP_FUNCTIONS | {
    "cos", "erf", "exp", "expm1", "log", "log1p", "normal_cdf", "pow", "sigmoid", "sin", "sqrt", "tanh",
}  # fmt: skip
MAX_INPUTS = 4  # ElementwiseKernel::kMaxInputs
RESULT_KINDS = {"same": "same", "bool": "boolean", "real": "real", "complex": "complex"}
LITERAL = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e-?\d+)?|\binfinity\b")


@dataclass(frozen=True)
class ComputeType:
    field: str  # of ElementwiseKernel
    element: str  # in memory
    value: str  # in the expression
    truth: str  # a condition in the expression
    convert: str  # turns the number {} into a value


VECTOR = ComputeType("float32", "float", "Floats", "Mask", "splat(static_cast<float>({}))")
SCALAR_TYPES = {
    "bool": ComputeType("boolean", "bool", "uint8_t", "bool", "static_cast<uint8_t>({})"),
    "integer": ComputeType("int64", "int64_t", "int64_t", "bool", "static_cast<int64_t>({})"),
    "floating": ComputeType("float64", "double", "double", "bool", "static_cast<double>({})"),
    "complex": ComputeType("complex128", "Complex", "Complex", "bool", "Complex({})"),
}


@dataclass(frozen=True)
class Kernel:
    name: str
    arguments: list[Argument]
    conditions: list[str]
    operands: list[str]
    attributes: list[str]
    result: str
    divisor: str | None
    exponent: str | None
    expressions: dict[ComputeType, str]

    @property
    def inputs(self) -> list[str]:
        return self.conditions + self.operands

    @property
    def parameters(self) -> str:
        return ", ".join(f"{argument.cpp_type} {argument.name}" for argument in self.arguments)

    @property
    def input_list(self) -> str:
        return "{" + ", ".join(f"&{name}" for name in self.inputs) + "}"


def calls(expression: str) -> set[str]:
    return set(re.findall(r"(\w+)\(", expression))


def read_expressions(operator: Operator, forms: dict[str, str]) -> dict[ComputeType, str]:
    groups = {group for group, dtypes in DTYPE_GROUPS.items() if set(dtypes) & set(operator.dtypes)}
    if "bool" in groups and "bool" not in forms:  # then bools count as integers
        groups = groups - {"bool"} | {"integer"}
    expressions = {}
    for group, compute in SCALAR_TYPES.items():
        if group in groups:
            if (expression := forms.get(group, forms.get("default"))) is None:
                raise DeclarationError(f"{operator.name}: has no expression for {group} dtypes")
            expressions[compute] = " ".join(str(expression).split())
    floating = expressions.get(SCALAR_TYPES["floating"])
    if floating is not None and calls(floating) <= VECTOR_FUNCTIONS:
        expressions[VECTOR] = floating
    return expressions


def read_kernel(operator: Operator) -> Kernel:
    forms = operator.elementwise if isinstance(operator.elementwise, dict) else {"default": operator.elementwise}
    if unknown := set(forms) - {"default", "result", "divisor", "exponent", *SCALAR_TYPES}:
        raise DeclarationError(f"{operator.name}: unknown elementwise key: {', '.join(sorted(unknown))}")
    tensors = [argument.name for argument in operator.arguments if argument.type == "Tensor"]
    attributes = [argument.name for argument in operator.arguments if argument.type == "float"]
    if len(tensors) + len(attributes) < len(operator.arguments) or len(tensors) > MAX_INPUTS:
        raise DeclarationError(f"{operator.name}: an elementwise operator takes up to {MAX_INPUTS} tensors, and floats")
    if (result := forms.get("result", "same")) not in RESULT_KINDS:
        raise DeclarationError(f"{operator.name}: the result must be one of {', '.join(RESULT_KINDS)}")
    return Kernel(
        name=operator.name,
        arguments=operator.arguments,
        conditions=[name for name in tensors if name not in operator.promote],
        operands=[name for name in tensors if name in operator.promote],
        attributes=attributes,
        result=result,
        divisor=forms.get("divisor"),
        exponent=forms.get("exponent"),
        expressions=read_expressions(operator, forms),
    )


def expression_body(expression: str, compute: ComputeType) -> str:
    """``s = f(x); x * s`` as C++ statements, with each number given the compute type."""
    typed = LITERAL.sub(
        lambda match: compute.convert.format(match[0].replace("infinity", "__builtin_inf()")), expression
    )
    *bindings, value = (part.strip() for part in typed.split(";"))
    return "".join(f"const auto {binding}; " for binding in bindings) + f"return {value};"

"""Turns each ``elementwise`` expression into loops, a table entry, a kernel and a shape function."""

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
PLAIN_ARITHMETIC = re.compile(r"[\w\s+\-*/&|^~]+")
TILE_PARAMETERS = "(const TileInput* inputs, const double* attributes, void* out, int64_t count)"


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


def tile_function(kernel: Kernel, compute: ComputeType) -> str:
    real = "double" if compute.element == "Complex" else compute.element
    result = {"same": compute.element, "bool": "bool", "real": real, "complex": "Complex"}[kernel.result]
    lines = [f"void {kernel.name}_{compute.field}{TILE_PARAMETERS} {{"]
    for i, name in enumerate(kernel.attributes):
        lines.append(f"  const {compute.value} {name} = {compute.convert.format(f'attributes[{i}]')};")
    parameters, streams = [], []
    for i, name in enumerate(kernel.inputs):
        element, value = ("bool", compute.truth) if name in kernel.conditions else (compute.element, compute.value)
        parameters.append(f"{value} {name}")
        if compute is VECTOR:
            lines.append(f"  {element} {name}_copies[kWidth];")
        streams.append(f"Stream<{element}>(inputs[{i}]{f', {name}_copies' if compute is VECTOR else ''})")
    body = expression_body(kernel.expressions[compute], compute)
    lines.append(f"  const auto expression = [=]({', '.join(parameters)}) __attribute__((always_inline)) {{ {body} }};")
    is_simple = compute.element in ("bool", "int64_t", "double") and PLAIN_ARITHMETIC.fullmatch(
        kernel.expressions[compute]
    )
    loop = "map_blocks" if is_simple else "map"
    return "\n".join([*lines, f"  {loop}<{result}>(out, count, expression, {', '.join(streams)});", "}"])


def table_entry(kernel: Kernel) -> str:
    floating = kernel.expressions.get(SCALAR_TYPES["floating"], "")
    fields = [
        f'.name = "{kernel.name}"',
        f".conditions = {len(kernel.conditions)}",
        f".result = ResultKind::{RESULT_KINDS[kernel.result]}",
        f".costly = {'false' if calls(floating) <= CHEAP_FUNCTIONS else 'true'}",
    ]
    for compute, expression in kernel.expressions.items():
        tile = f"{kernel.name}_{compute.field}"
        value = f"SAMPAN_EACH_ISA({tile})" if compute is VECTOR else f'{{"{expression}", scalar::{tile}}}'
        fields.append(f".{compute.field} = {value}")
    return f"    {{{', '.join(fields)}}},"


def kernel_function(kernel: Kernel, entry: str) -> str:
    lines = [f"void {kernel.name}(const Context& context, {kernel.parameters}, const Tensor& out) {{"]
    if kernel.divisor:
        lines.append(f"  check_weak_divisor({kernel.divisor}, out);")
    if kernel.exponent:
        lines.append(f"  check_weak_exponent({kernel.exponent}, out);")
    if kernel.attributes:
        lines.append(f"  const double attributes[] = {{{', '.join(kernel.attributes)}}};")
    attributes = "attributes" if kernel.attributes else "nullptr"
    return "\n".join([*lines, f"  run_elementwise(context, {entry}, {kernel.input_list}, {attributes}, out);", "}"])


def shape_function(kernel: Kernel, entry: str) -> str:
    body = f"return infer_elementwise(cpu::{entry}, {kernel.input_list});"
    return f"TensorMeta infer_{kernel.name}({kernel.parameters}) {{ {body} }}"


def source(includes: list[str], *namespaces: tuple[str, list[str]]) -> str:
    lines = [f'#include "{path}"' for path in includes]
    for name, definitions in namespaces:
        lines += [f"\nnamespace {name} {{\n", *definitions, f"\n}}  // namespace {name}"]
    return "\n".join(lines) + "\n"


def table_name(family: str) -> str:
    return f"k{family.title().replace('_', '')}Kernels"


def tables_source(families: list[str]) -> str:
    listed = ", ".join(map(table_name, families))
    function = f"std::vector<std::span<const ElementwiseKernel>> elementwise_tables() {{ return {{{listed}}}; }}"
    headers = [f"kernels/cpu/elementwise/{family}_table.h" for family in families]
    return source(["kernels/cpu/elementwise/fused.h", *headers], ("sampan::cpu", [function]))


def generate(family: str, operators: list[Operator]) -> dict[str, str]:
    kernels = [read_kernel(operator) for operator in operators]
    vectorised = [kernel for kernel in kernels if VECTOR in kernel.expressions]
    declarations = [f"TileFunction {kernel.name}_float32;" for kernel in vectorised]
    table = table_name(family)
    declared_table = f"const ElementwiseKernel {table}[{len(kernels)}]"
    entries = [(kernel, f"{table}[{i}]") for i, kernel in enumerate(kernels)]
    header = f"kernels/cpu/elementwise/{family}_table.h"
    scalar_tiles = [
        f"static {tile_function(kernel, compute)}"
        for kernel in kernels
        for compute in kernel.expressions
        if compute is not VECTOR
    ]
    return {
        header: "#pragma once\n\n"
        + source(["kernels/cpu/elementwise/kernel.h"], ("sampan::cpu", [f"extern {declared_table};"])),
        f"kernels/cpu/simd/{family}_tiles.cpp": source(
            ["kernels/cpu/simd/elementwise_loop.h"],
            ("sampan::cpu::SAMPAN_ISA", declarations + [tile_function(kernel, VECTOR) for kernel in vectorised]),
        ),
        f"kernels/cpu/elementwise/{family}_table.cpp": source(
            [header, f"kernels/cpu/declared/{family}.h", "kernels/cpu/elementwise/scalar.h"],
            ("sampan::cpu::scalar", scalar_tiles),
            (
                "sampan::cpu",
                [
                    f"SAMPAN_PER_ISA({' '.join(declarations)})",
                    f"constinit {declared_table} = {{",
                    *map(table_entry, kernels),
                    "};",
                    *(kernel_function(*entry) for entry in entries),
                ],
            ),
        ),
        f"ops/{family}/expression_shapes.cpp": source(
            [header, "ops/elementwise/inference.h", f"ops/{family}/rules.h"],
            ("sampan::ops", [shape_function(*entry) for entry in entries]),
        ),
    }

"""Turns each ``elementwise`` expression into the CPU's loops, a table entry, a kernel and a shape function."""

from __future__ import annotations

import re

from codegen.cpp_text import header, source
from codegen.declarations import Operator
from codegen.expressions import (
    CHEAP_FUNCTIONS,
    RESULT_KINDS,
    SCALAR_TYPES,
    VECTOR,
    ComputeType,
    Kernel,
    calls,
    expression_body,
    read_kernel,
)

PLAIN_ARITHMETIC = re.compile(r"[\w\s+\-*/&|^~]+")
TILE_PARAMETERS = "(const TileInput* inputs, const double* attributes, void* out, int64_t count)"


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
    table_header = f"kernels/cpu/elementwise/{family}_table.h"
    scalar_tiles = [
        f"static {tile_function(kernel, compute)}"
        for kernel in kernels
        for compute in kernel.expressions
        if compute is not VECTOR
    ]
    return {
        table_header: header(["kernels/cpu/elementwise/kernel.h"], ("sampan::cpu", [f"extern {declared_table};"])),
        f"kernels/cpu/simd/{family}_tiles.cpp": source(
            ["kernels/cpu/simd/elementwise_loop.h"],
            ("sampan::cpu::SAMPAN_ISA", declarations + [tile_function(kernel, VECTOR) for kernel in vectorised]),
        ),
        f"kernels/cpu/elementwise/{family}_table.cpp": source(
            [table_header, f"kernels/cpu/declared/{family}.h", "kernels/cpu/elementwise/scalar.h"],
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
            [table_header, "ops/elementwise/inference.h", f"ops/{family}/rules.h"],
            ("sampan::ops", [shape_function(*entry) for entry in entries]),
        ),
    }

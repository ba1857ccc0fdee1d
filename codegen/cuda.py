"""What NVRTC compiles at run time: the files of device code and of formulas, and the elementwise expressions."""

from __future__ import annotations

from pathlib import Path

from codegen.cpp_text import source
from codegen.declarations import Operator
from codegen.expressions import SCALAR_TYPES, ComputeType, Kernel, calls, expression_body, read_kernel

ANY_TYPE = ComputeType("", "T", "T", "bool", "T({})")
# What complex.cuh and its parts' own mathematics define. With any other call, complex numbers go through the CPU.
COMPLEX_FUNCTIONS = {"Complex", "abs", "arg", "conj", "imag", "precedes", "real", "rint"}


def device_files(kernels: Path) -> str:
    """Each file goes by the name under which the others include it."""
    paths = {path.name: path for path in kernels.glob("cuda/device/*.cuh")}
    paths |= {f"kernels/formulas/{path.name}": path for path in kernels.glob("formulas/*.h")}
    cases = [
        f'  if (name == "{name}") return R"cuda({path.read_text(encoding="utf-8")})cuda";'
        for name, path in sorted(paths.items())
    ]
    missing = '  fail(ErrorKind::not_found, "there is no device code named {}.", name);'
    function = ["std::string_view device_file(std::string_view name) {", *cases, missing, "}"]
    return source(["kernels/cuda/compiler/compile.h", "sampan/core/error.h"], ("sampan::cuda", function))


def table_entry(kernel: Kernel) -> str:
    parameters = [f"bool {name}" for name in kernel.conditions]
    parameters += [f"T {name}" for name in kernel.operands + kernel.attributes]
    expressions = [kernel.expressions.get(SCALAR_TYPES[group]) for group in ("bool", "integer", "floating", "complex")]
    if not calls(expressions[-1] or "") <= COMPLEX_FUNCTIONS:
        expressions[-1] = None
    bodies = [expression_body(text, ANY_TYPE) if text else "" for text in expressions]
    fields = [
        f'"{kernel.name}"',
        f'"{", ".join(parameters)}"',
        str(len(kernel.conditions)),
        str(kernel.inputs.index(kernel.divisor) if kernel.divisor else -1),
        *(f'"{body.replace("__builtin_inf()", "infinity<double>()")}"' for body in bodies),
    ]
    return f"    {{{', '.join(fields)}}},"


def expression_table(operators: list[Operator]) -> str:
    kernels = [read_kernel(operator) for operator in operators if operator.elementwise is not None]
    table = ["static constexpr Expression kExpressions[] = {", *map(table_entry, kernels), "};"]
    function = "std::span<const Expression> all_expressions() { return kExpressions; }"
    return source(["kernels/cuda/families/elementwise.h"], ("sampan::cuda", [*table, function]))


def generate(kernels: Path, operators: list[Operator]) -> dict[str, str]:
    return {
        "kernels/cuda/device_files.cpp": device_files(kernels),
        "kernels/cuda/expressions.cpp": expression_table(operators),
    }

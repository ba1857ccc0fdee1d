"""The C++ declarations of a family: its public functions, its rules and its kernels."""

from __future__ import annotations

from codegen.cpp_text import header
from codegen.declarations import Operator


def parameters(operator: Operator, defaults: bool = False) -> list[str]:
    return [
        f"{item.cpp_type} {item.name}" + (f" = {item.cpp_default}" if defaults and item.default is not None else "")
        for item in operator.arguments
    ]


def result_type(operator: Operator) -> str:
    return "Tensor" if operator.has_one_output else "TensorList"


def signature(operator: Operator, name: str, defaults: bool = False) -> str:
    return f"{result_type(operator)} {name}({', '.join(parameters(operator, defaults))})"


def declaring(namespace: str, includes: list[str], declarations: list[str]) -> str:
    """Operators may share a shape function or a kernel, which is declared once."""
    return header(includes, (namespace, list(dict.fromkeys(declarations))))


def public_header(operators: list[Operator]) -> str:
    names = [(operator, name) for operator in operators for name in (operator.name, operator.twin) if name]
    return declaring("sampan::ops", ["sampan/core/tensor.h"], [f"{signature(*pair, True)};" for pair in names])


def rules_header(operators: list[Operator]) -> str:
    declarations = []
    for operator in operators:
        listed = ", ".join(parameters(operator))
        if "composite" in operator.flags:
            declarations.append(f"{signature(operator, f'composite_{operator.name}')};")
            continue
        declarations.append(f"{'TensorMeta' if operator.has_one_output else 'MetaList'} {operator.infer}({listed});")
        if operator.write_back is not None:
            declarations.append(f"std::optional<Layout> view_{operator.name}({listed}, const Shape& out_shape);")
    return declaring("sampan::ops", ["sampan/core/tensor.h"], declarations)


def kernels_header(operators: list[Operator]) -> str:
    declarations = []
    for operator in operators:
        if not operator.has_kernel:
            continue
        listed = ["const Context& context", *parameters(operator)]
        if "data_dependent" in operator.flags:
            declarations.append(f"{result_type(operator)} {operator.kernel}({', '.join(listed)});")
        else:
            output_type = "TensorList" if operator.returns_list else "Tensor"
            listed += [f"const {output_type}& {name}" for name in operator.outputs]
            declarations.append(f"void {operator.kernel}({', '.join(listed)});")
    return declaring("sampan::cpu", ["sampan/core/context.h", "sampan/core/tensor.h"], declarations)

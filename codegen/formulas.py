"""Gradient formulas and write-backs as C++ functions, and what each needs to have saved."""

from __future__ import annotations

import re
from collections.abc import Iterable

from codegen.declarations import Operator

META_QUERY = r"\.(?:shape|dtype|rank|dim|meta|defined)\("


def mask(positions: Iterable[int]) -> str:
    return f"{sum(1 << position for position in set(positions)):#x}U"


def argument_mask(operator: Operator, names: Iterable[str]) -> str:
    return mask(map(operator.position, names))


def mentions(expression: str, name: str) -> bool:
    """Whether ``name`` appears as a variable, and not as a member or a function."""
    return re.search(rf"(?<![\w.:]){name}\b(?!\()", expression) is not None


def without_needs(expression: str, operator: Operator) -> str:
    return re.sub(r"\bneeds\((\w+)\)", lambda match: f"call.needs({operator.position(match[1])})", expression)


def reads_data(expression: str, name: str) -> bool:
    return mentions(re.sub(rf"\bmeta_of\({name}\)|\b{name}{META_QUERY}", "", expression), name)


def bind_arguments(operator: Operator, expression: str, source: str) -> list[str]:
    return [
        f"  const auto& {item.name} = as<{item.stored_type}>({source}[{position}]);"
        for position, item in enumerate(operator.arguments)
        if mentions(expression, item.name)
    ]


def write_back_function(operator: Operator) -> str:
    assert operator.write_back is not None
    lines = [f"Tensor {operator.name}_write_back_thunk(const Argument* arguments, const Tensor& out) {{"]
    lines += bind_arguments(operator, operator.write_back, "arguments")
    return "\n".join([*lines, f"  return {operator.write_back};", "}"])


def gradient_table(operator: Operator) -> str:
    """Each formula as a function, and the table ``<op>_formulas`` of them."""
    lines, rows = [], []
    for number, (keys, formula) in enumerate(operator.formulas):
        expression = without_needs(formula, operator)
        function = f"{operator.name}_formula_{number}"
        lines.append(f"TensorList {function}(const GradientCall& call) {{")
        lines += bind_arguments(operator, expression, "call.arguments")
        for position, output in enumerate(operator.outputs):
            index = "" if operator.returns_list else f"[{position}]"
            for name, source in ((output, "outputs"), (f"{output}_grad", "output_grads")):
                if mentions(expression, name):
                    lines.append(f"  const auto& {name} = call.{source}{index};")
        gives_list = len(keys) > 1 or operator.arguments[operator.position(keys[0])].type == "Tensor[]"
        lines += [f"  return {expression};" if gives_list else f"  return TensorList{{{expression}}};", "}"]

        names = [item.name for item in operator.arguments]
        fields = [
            f"{function}",
            f"{function}_targets",
            argument_mask(operator, [name for name in names if mentions(expression, name)]),
            argument_mask(operator, [name for name in names if reads_data(expression, name)]),
            mask(i for i, name in enumerate(operator.outputs) if mentions(expression, name)),
            mask(i for i, name in enumerate(operator.outputs) if reads_data(expression, name)),
        ]
        lines.append(
            f"constexpr uint8_t {function}_targets[] = {{{', '.join(str(operator.position(k)) for k in keys)}}};"
        )
        rows.append(f"    {{{', '.join(fields)}}},")
    return "\n".join([*lines, f"constexpr Formula {operator.name}_formulas[] = {{", *rows, "};"])

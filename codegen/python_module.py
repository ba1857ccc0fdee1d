"""The private module ``sampan._ops`` and its stub."""

from __future__ import annotations

from codegen.declarations import ARGUMENT_TYPES, Operator

MODULE = "from sampan._core import operator_functions\n\nglobals().update(operator_functions())\n"

STUB_HEAD = """import builtins
from collections.abc import Sequence
from typing import TypeAlias

from sampan._core import Tensor

_Operand: TypeAlias = Tensor | builtins.complex
"""


def stub(operators: list[Operator]) -> str:
    lines = [STUB_HEAD]
    for operator in operators:
        parameters = [
            f"_{item.name}: {ARGUMENT_TYPES[item.type].python}" + ("" if item.default is None else " = ...")
            for item in operator.arguments
        ]
        listed = ", ".join([*parameters, "/"]) if parameters else ""
        result = "Tensor" if operator.has_one_output else f"tuple[{', '.join(['Tensor'] * len(operator.outputs))}]"
        for name in filter(None, (operator.name, operator.twin)):
            lines.append(f"def {name}({listed}) -> {'list[Tensor]' if operator.returns_list else result}: ...")
    return "\n".join([*lines, ""])

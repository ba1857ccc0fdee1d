"""Writes python/sampan/tensor/_method_stub.pyi, which tells editors of the members that `Tensor` gets at import.

It needs the built package, so the stub is kept in the repository, where a change of a signature also shows in review.
"""

import ast
import builtins
import functools
import inspect
import re
import sys
from pathlib import Path
from typing import Any

import sampan

PACKAGE = Path(__file__).resolve().parents[1] / "python/sampan"
STUB = PACKAGE / "tensor/_method_stub.pyi"
HEADER = """\
# Written by tools/write_method_stub.py.
# ruff: noqa: E501, I001
# fmt: off
"""


def _declared_by_hand() -> set[str]:
    tree = ast.parse((PACKAGE / "_core.pyi").read_text())
    [tensor] = [node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == "Tensor"]
    names = [node.name for node in tensor.body if isinstance(node, ast.FunctionDef)]
    return {*names, *(ast.unparse(node.target) for node in tensor.body if isinstance(node, ast.AnnAssign))}


@functools.cache
def _imports_of(module: str) -> dict[str, str]:
    """Where it takes each name from."""
    nodes = ast.walk(ast.parse(inspect.getsource(sys.modules[module])))
    return {alias.name: str(node.module) for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names}


def public_members() -> dict[str, Any]:
    return {
        name: member
        for name, member in sorted(vars(sampan.Tensor).items())
        if name[0] != "_" and not isinstance(member, sampan._namespaces._AbsentMember)
    }


class _Writer:
    def __init__(self) -> None:
        self.imports = {"import builtins", "from sampan._core import Tensor", "from typing import Any"}

    def _import(self, module: str, name: str) -> str:
        """The name is private here, as a member may well have the plain one."""
        self.imports.add(f"from {module} import {name} as _{name}")
        return f"_{name}"

    def _type(self, annotation: object, function: Any) -> str:
        def qualify(match: re.Match[str]) -> str:
            name = match[0]
            if name in ("Tensor", "Any", "None"):
                return name
            if name not in function.__globals__ and hasattr(builtins, name):
                return f"builtins.{name}"
            module = function.__globals__["__name__"]
            return self._import(_imports_of(module).get(name, module), name)

        if not isinstance(annotation, str) or "." in annotation.replace("...", "") or "'" in annotation:
            return "Any"
        return re.sub(r"[A-Za-z_]\w*", qualify, annotation)

    def _method(self, name: str, method: Any) -> str:
        function = inspect.unwrap(method)
        signature = inspect.signature(function)
        first, *rest = signature.parameters.values()
        if first.kind is first.VAR_POSITIONAL:
            rest.insert(0, first)
        parameters = ["self"]
        for parameter in rest:
            stars = {parameter.VAR_POSITIONAL.name: "*", parameter.VAR_KEYWORD.name: "**"}.get(parameter.kind.name, "")
            if parameter.kind is parameter.KEYWORD_ONLY and not any(text[0] == "*" for text in parameters):
                parameters.append("*")
            default = "" if parameter.default is parameter.empty else " = ..."
            parameters.append(f"{stars}{parameter.name}: {self._type(parameter.annotation, function)}{default}")
        summary = (inspect.getdoc(method) or "").partition("\n")[0]
        body = f'\n        """{summary}"""' if summary else " ..."
        return f"def {name}({', '.join(parameters)}) -> {self._type(signature.return_annotation, function)}:{body}"

    def _property(self, name: str, getter: Any, is_writable: bool) -> str:
        if is_writable:
            return f"{name}: {self._type(getter.__annotations__.get('return'), getter)}"
        return f"@property\n    {self._method(name, getter)}"

    def member(self, name: str, member: Any) -> str:
        if isinstance(member, property) and member.fget:
            return self._property(name, member.fget, member.fset is not None)
        if not inspect.isfunction(member):
            return f"{name}: Any"
        return self._method(name, member)


def stub_text() -> str:
    writer, declared = _Writer(), _declared_by_hand()
    lines = [f"    {writer.member(name, item)}" for name, item in public_members().items() if name not in declared]
    return "\n".join([HEADER, *sorted(writer.imports), "", "class TensorMethods:", *lines, ""])


if __name__ == "__main__":
    STUB.write_text(stub_text())

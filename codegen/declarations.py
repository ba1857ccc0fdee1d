"""Reads and checks the declarations in ``src/ops/<family>/ops.yaml``. docs/adding-an-operator.md describes them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

DTYPE_GROUPS = {
    "bool": ["bool"],
    "integer": ["uint8", "int8", "int16", "int32", "int64"],
    "floating": ["float16", "bfloat16", "float32", "float64"],
    "complex": ["complex64", "complex128"],
}
DTYPES = [dtype for group in DTYPE_GROUPS.values() for dtype in group]

FLAGS = (
    "integers_as_float", "strided", "widen", "composite", "data_dependent", "effects", "untracked", "may_copy", "weak",
    "lists",
)  # fmt: skip
KEYS = {
    "op", "args", "output", "dtypes", "promote", "infer", "kernel", "elementwise", "view", "inplace", "twin", "grad",
    "non_differentiable", *FLAGS,
}  # fmt: skip
MAX_ARGUMENTS = 32  # sets of arguments are 32-bit masks


class ArgumentType(NamedTuple):
    enumerator: str
    stored: str
    by_reference: bool
    python: str


ARGUMENT_TYPES = {
    "Tensor": ArgumentType("tensor", "Tensor", True, "_Operand"),
    "Tensor?": ArgumentType("optional_tensor", "Tensor", True, "_Operand | None"),
    "Tensor[]": ArgumentType("tensor_list", "TensorList", True, "Sequence[_Operand]"),
    "Data": ArgumentType("data", "Tensor", True, "Tensor"),
    "Dim": ArgumentType("dim", "Dim", False, "int | Tensor"),
    "Dim[]": ArgumentType("dim_list", "Shape", True, "Sequence[int | Tensor] | Tensor | int"),
    "bool": ArgumentType("boolean", "bool", False, "bool"),
    "int": ArgumentType("integer", "int64_t", False, "int | Tensor"),
    "int[]": ArgumentType("integer_list", "IntList", True, "Sequence[int | Tensor] | Tensor | int | None"),
    "float": ArgumentType("real", "double", False, "float | Tensor"),
    "DType": ArgumentType("dtype", "DType", False, "object"),
    "str": ArgumentType("string", "std::string", True, "str"),
}


class DeclarationError(Exception):
    pass


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    default: str | None

    @property
    def stored_type(self) -> str:
        return ARGUMENT_TYPES[self.type].stored

    @property
    def cpp_type(self) -> str:
        return f"const {self.stored_type}&" if ARGUMENT_TYPES[self.type].by_reference else self.stored_type

    @property
    def is_tensor(self) -> bool:
        return self.type.startswith("Tensor")

    @property
    def cpp_default(self) -> str:
        assert self.default is not None
        if self.default == "None":
            return "Tensor()"
        if self.default.startswith("["):
            return f"{self.stored_type}{{{self.default[1:-1]}}}"
        return f"DType::{self.default}" if self.type == "DType" else f"{self.stored_type}({self.default})"


@dataclass(frozen=True)
class Operator:
    name: str
    arguments: list[Argument]
    outputs: list[str]
    returns_list: bool
    dtypes: list[str]
    promote: list[str]
    flags: frozenset[str]
    infer: str
    kernel: str
    elementwise: Any
    write_back: str | None
    twin: str | None
    targets: dict[str, str]  # what the twin writes: argument -> output
    overwrites: bool  # the kernel may be given a target as its output
    formulas: list[tuple[list[str], str]]
    non_differentiable: list[str]

    @property
    def has_one_output(self) -> bool:
        return len(self.outputs) == 1 and not self.returns_list

    @property
    def has_kernel(self) -> bool:
        return self.write_back is None and "composite" not in self.flags

    def position(self, argument: str) -> int:
        return [item.name for item in self.arguments].index(argument)


def parse_arguments(signature: str) -> list[Argument]:
    arguments = []
    for text in filter(None, re.split(r",(?![^\[]*\])", signature.strip()[1:-1])):
        match = re.fullmatch(r"\s*(\S+) (\w+)(?: = (.+?))?\s*", text)
        if match is None or match[1] not in ARGUMENT_TYPES:
            raise DeclarationError(f"cannot read the argument {text.strip()!r}")
        arguments.append(Argument(match[2], match[1], match[3]))
    if len(arguments) > MAX_ARGUMENTS:
        raise DeclarationError(f"has more than {MAX_ARGUMENTS} arguments")
    return arguments


def parse_dtypes(names: str | list[str]) -> list[str]:
    dtypes = {
        dtype for name in ([names] if isinstance(names, str) else names) for dtype in DTYPE_GROUPS.get(name, [name])
    }
    require_known(dtypes, DTYPES, "dtype")
    return [dtype for dtype in DTYPES if dtype in dtypes]


def require_known(names: Any, known: Any, what: str) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise DeclarationError(f"unknown {what}: {', '.join(unknown)}")


def parse_operator(entry: dict[str, Any]) -> Operator:
    require_known(entry, KEYS, "key")
    name = entry["op"]
    arguments = parse_arguments(entry["args"])
    tensors = [argument.name for argument in arguments if argument.is_tensor]
    returns_list = entry.get("output") == "Tensor[]"
    outputs = ["out"] if returns_list else re.findall(r"\w+", entry.get("output", "(out)"))
    elementwise = entry.get("elementwise")

    inplace = entry.get("inplace", {tensors[0]: outputs[0]} if elementwise is not None else {})
    targets = {tensors[0]: outputs[0]} if inplace is True else inplace or {}
    formulas = [(re.findall(r"\w+", key), str(formula).strip()) for key, formula in entry.get("grad", {}).items()]
    operator = Operator(
        name=name,
        arguments=arguments,
        outputs=outputs,
        returns_list=returns_list,
        dtypes=parse_dtypes(entry.get("dtypes", DTYPES)),
        promote=entry.get("promote", tensors if elementwise is not None else []),
        flags=frozenset(flag for flag in FLAGS if entry.get(flag, flag == "strided" and elementwise is not None)),
        infer=entry.get("infer", f"infer_{name}"),
        kernel=entry.get("kernel", name),
        elementwise=elementwise,
        write_back=entry.get("view"),
        twin=entry.get("twin", f"{name}_") if targets else None,
        targets=targets,
        overwrites=inplace is not True and bool(targets),
        formulas=formulas,
        non_differentiable=entry.get("non_differentiable", []),
    )
    require_known([*operator.promote, *targets, *(key for keys, _ in formulas for key in keys)], tensors, "tensor")
    require_known(targets.values(), outputs, "output")
    require_known(operator.non_differentiable, [*tensors, *outputs], "tensor or output")
    return operator


def read_families(folder: Path) -> dict[str, list[Operator]]:
    families: dict[str, list[Operator]] = {}
    seen = set()
    for path in sorted(folder.glob("*/ops.yaml")):
        operators = families[path.parent.name] = []
        for entry in yaml.safe_load(path.read_text(encoding="utf-8")):
            try:
                if entry["op"] in seen:
                    raise DeclarationError("is declared twice")
                seen.add(entry["op"])
                operators.append(parse_operator(entry))
            except DeclarationError as error:
                raise DeclarationError(f"{path}: {entry['op']}: {error}") from None
    return families

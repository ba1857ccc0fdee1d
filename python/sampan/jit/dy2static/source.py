"""Finding the syntax tree of a function, and compiling one so that it fits the function's closure."""

from __future__ import annotations
import __future__

import ast
import contextlib
import dis
import functools
import linecache
import pickle
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from sampan.jit.dy2static.rewriters.syntax import PREFIX, children, define
from sampan.jit.origins import is_own_file

Definition = ast.FunctionDef | ast.Lambda

# These depend on what else the file holds, such as whether a name is an imported module, and not on the function.
# One that names `super` has a free variable more inside a class, which is where it is compiled again.
_INCIDENTAL = {"PUSH_NULL", "EXTENDED_ARG", "NOP", "COPY_FREE_VARS"}
_PRIVATE_NAME = re.compile(r"\b__\w+(?<!__)\b")
_ALIKE = {"LOAD_METHOD": "LOAD_ATTR", "CALL_METHOD": "CALL_FUNCTION"}


class Source(NamedTuple):
    definition: Definition  # without decorators
    class_name: str  # of the class around it, by which private names are mangled; else "_", which mangles none

    def copy(self) -> Source:
        return Source(pickle.loads(pickle.dumps(self.definition)), self.class_name)  # far quicker than deepcopy


def _block_at(lines: list[str], code: CodeType) -> list[Source]:
    """The function alone, found by its indentation. That is far quicker than to parse its file."""
    first = code.co_firstlineno - 1
    end = max(line or 0 for inner in codes_in(code) for _, _, line in inner.co_lines())
    if code.co_name == "<lambda>" or not first < end <= len(lines):
        return []
    indent = len(lines[first]) - len(lines[first].lstrip())
    while end < len(lines) and (lines[end][: indent + 1].isspace() or lines[end].lstrip().startswith("#")):
        end += 1
    block = "".join(lines[first:end])
    if _PRIVATE_NAME.search(block):
        return []  # which is spelled with the name of the class around it
    try:
        node: Any = ast.parse("\n" * (first - 1) + "if 1:\n" + block if indent else "\n" * first + block).body[0]
    except (SyntaxError, IndexError):
        return []
    node = node.body[0] if indent else node
    return [Source(node, "_")] if isinstance(node, ast.FunctionDef) and node.name == code.co_name else []


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[int, str], list[Source]]:
    """The functions of a file, by first line and name."""
    found: dict[tuple[int, str], list[Source]] = {}
    pending: list[tuple[ast.AST, str]] = [(ast.parse(text), "_")]
    while pending:
        node, class_name = pending.pop()
        if isinstance(node, ast.Lambda):
            found.setdefault((node.lineno, "<lambda>"), []).append(Source(node, class_name))
        elif isinstance(node, ast.FunctionDef):
            line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            found.setdefault((line, node.name), []).append(Source(node, class_name))
        inner = node.name if isinstance(node, ast.ClassDef) else class_name
        pending.extend((child, inner) for child in children(node))
    return found


def _candidates(code: CodeType, module_globals: dict[str, Any]) -> Iterator[Source]:
    path = module_globals.get("__file__", "") if code.co_filename.startswith("<frozen ") else code.co_filename
    yield from _block_at(linecache.getlines(path, module_globals), code)
    linecache.checkcache(path)
    with contextlib.suppress(SyntaxError):
        definitions = _definitions("".join(linecache.getlines(path, module_globals)))
        yield from (source.copy() for source in definitions.get((code.co_firstlineno, code.co_name), ()))


def _instructions(code: CodeType) -> Iterator[Any]:
    yield code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    for instruction in dis.get_instructions(code):
        name, value = _ALIKE.get(instruction.opname, instruction.opname), instruction.argval
        if isinstance(value, CodeType):
            yield from _instructions(value)
        elif instruction.opcode in dis.hasjrel or instruction.opcode in dis.hasjabs:
            yield name
        elif name not in _INCIDENTAL and not (isinstance(value, str) and "<locals>" in value):
            yield name, type(value), value


def _is_compiled_from(code: CodeType, source: Source) -> bool:
    """The file may have been edited since it was imported, and a line may hold several lambdas."""
    if any("@pytest_ar" in inner.co_names for inner in codes_in(code)):
        return True  # pytest has rewritten its assertions
    try:
        return list(_instructions(compile_like(code, source))) == list(_instructions(code))
    except SyntaxError:
        return False


def find_source(code: CodeType, module_globals: dict[str, Any]) -> Source | None:
    """A tree that may be changed freely, or None if the source of this very code is nowhere to be had."""
    for source in _candidates(code, module_globals):
        _strip(source.definition)
        if (code.co_name != "<lambda>" and is_own_file(code.co_filename)) or _is_compiled_from(code, source):
            return source
    return None


def _strip(definition: Definition) -> None:
    """Drops what was evaluated when the function was defined, but for defaults, which are there to be read."""
    if isinstance(definition, ast.FunctionDef):
        definition.decorator_list, definition.returns = [], None
        if getattr(definition, "type_params", None):
            definition.type_params = []  # type: ignore[attr-defined,unused-ignore]
    for argument in ast.walk(definition.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def compile_like(code: CodeType, source: Source) -> CodeType:
    """The code of ``source`` in the surroundings that ``code`` had, where the converters are one more free variable."""
    definition, class_name = source
    holder = ast.parse(f"class {class_name}: pass").body[0]
    assert isinstance(holder, ast.ClassDef)
    holder.body = [definition if isinstance(definition, ast.stmt) else ast.Expr(definition)]
    body: list[ast.stmt] = [holder] if class_name in code.co_freevars else [ast.Global([class_name]), holder]
    outer = define(definition, PREFIX, body, PREFIX, *(name for name in code.co_freevars if name != "__class__"))
    module = ast.fix_missing_locations(ast.Module([outer], []))
    flags = code.co_flags & __future__.annotations.compiler_flag
    compiled: CodeType = compile(module, code.co_filename, "exec", flags, dont_inherit=True)
    for _ in ("module", "outer function", "class"):
        compiled = [constant for constant in compiled.co_consts if isinstance(constant, CodeType)][-1]
    return compiled

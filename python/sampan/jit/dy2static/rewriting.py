"""From a function to its rewritten twin, which has the same globals, closure, file and line numbers."""

from __future__ import annotations

import ast
import functools
import inspect
import sys
from collections.abc import Sequence
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from sampan.jit import logs
from sampan.jit.dy2static.rewriters.access import Access
from sampan.jit.dy2static.rewriters.calls import Calls, EagerCalls
from sampan.jit.dy2static.rewriters.comprehensions import Comprehensions
from sampan.jit.dy2static.rewriters.control_flow import ControlFlow
from sampan.jit.dy2static.rewriters.exceptions import Exceptions
from sampan.jit.dy2static.rewriters.jumps import Jumps
from sampan.jit.dy2static.rewriters.logic import Logic
from sampan.jit.dy2static.rewriters.matches import Matches
from sampan.jit.dy2static.rewriters.operators import Operators
from sampan.jit.dy2static.rewriters.scopes import Scopes
from sampan.jit.dy2static.rewriters.syntax import PREFIX, Rewriter
from sampan.jit.dy2static.rewriters.text import Text
from sampan.jit.dy2static.rewriters.variables import Variables
from sampan.jit.dy2static.source import Definition, compile_like, find_source
from sampan.jit.origins import is_own_file

# `set_code_level(n)` shows the code after the first n.
REWRITERS = (
    Scopes,
    Matches,
    Exceptions,
    Jumps,
    Variables,
    Comprehensions,
    Logic,
    ControlFlow,
    Text,
    Operators,
    Calls,
    Access,
)

# The last constant of rewritten code, and of the functions inside it.
_MARK = "<rewritten by sampan>"


class Rewritten(NamedTuple):
    code: CodeType
    definition: Definition


class _Origin:
    """A function's code as a cache key. Equal code from two files is not the same code."""

    def __init__(self, function: FunctionType) -> None:
        self.code = function.__code__
        self.module_globals: dict[str, Any] = function.__globals__

    def __hash__(self) -> int:
        return id(self.code)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Origin) and self.code is other.code


def is_rewritten(code: CodeType) -> bool:
    return code.co_consts[-1:] == (_MARK,)


def _marked(code: CodeType) -> CodeType:
    if not code.co_flags & inspect.CO_OPTIMIZED:
        return code  # a class body, which is left as written
    constants = (_marked(constant) if isinstance(constant, CodeType) else constant for constant in code.co_consts)
    return code.replace(co_consts=(*constants, _MARK))


@functools.lru_cache(maxsize=1024)
def _rewrite(origin: _Origin, rewriters: Sequence[type[Rewriter]]) -> Rewritten | None:
    code = origin.code
    source = find_source(code, origin.module_globals)
    origin.module_globals = {}  # the cache must not keep a notebook's variables alive
    if source is None:
        return None
    is_shown = rewriters is REWRITERS and (not is_own_file(code.co_filename) or logs.verbosity() >= logs.DETAILS)
    log = logs.RewriteLog(code, source.definition, len(rewriters)) if is_shown else None
    for rewriter in rewriters:
        rewriter().visit(source.definition)
        if log is not None:
            log.note_step(rewriter.__name__)
    compiled = compile_like(code, source)
    return Rewritten(_marked(compiled) if rewriters is REWRITERS else compiled, source.definition)


def forget_rewritten() -> None:
    _rewrite.cache_clear()


def rewritten_text(function: FunctionType) -> str | None:
    result = _rewrite(_Origin(function), REWRITERS)
    return result and ast.unparse(result.definition)


def rewritten_function(function: FunctionType, eager: bool = False) -> FunctionType | None:
    """None if there is no source. With ``eager``, nothing but its calls is rewritten."""
    result = _rewrite(_Origin(function), (EagerCalls,) if eager else REWRITERS)
    if result is None:
        return None
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    cells[PREFIX] = CellType(sys.modules["sampan.jit.dy2static"])
    closure = tuple(cells[name] if name in cells else CellType() for name in result.code.co_freevars)
    twin = FunctionType(result.code, function.__globals__, function.__name__, function.__defaults__, closure)
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    return twin

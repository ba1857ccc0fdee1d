"""What all rewriters share: building calls of converters, and asking what a piece of code holds."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

# The name under which rewritten code sees the converters, and the start of every other name that is made up.
PREFIX = "_jst"

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
LOOPS = (ast.For, ast.While, ast.AsyncFor)
SUSPENSIONS = (ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFor, ast.AsyncWith)

_ATOMS = (ast.expr_context, ast.Constant, ast.operator, ast.cmpop, ast.boolop, ast.unaryop)
_LEFT_AS_WRITTEN = (*_ATOMS, ast.ClassDef, ast.pattern, ast.arg)

_Node = TypeVar("_Node", bound=ast.AST)


def at(place: ast.AST, node: _Node) -> _Node:
    """``node``, on the first line of ``place``, so that a traceback or a debugger shows the user's own line."""
    if not hasattr(place, "lineno"):
        return node  # both get the place of what holds them
    line, column = place.lineno, place.col_offset  # type: ignore[attr-defined]
    end = place.end_col_offset if place.end_lineno == line else column  # type: ignore[attr-defined]
    vars(node).update(lineno=line, end_lineno=line, col_offset=column, end_col_offset=end)
    return node


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def converter(name: str) -> ast.Attribute:
    return ast.Attribute(load(PREFIX), name, ast.Load())


def call(place: ast.AST, name: str, *arguments: ast.expr) -> ast.Call:
    return at(place, ast.Call(converter(name), list(arguments), []))


def assign(place: ast.AST, name: str, value: ast.expr | bool) -> ast.stmt:
    expression = ast.Constant(value) if isinstance(value, bool) else value
    return at(place, ast.Assign([ast.Name(name, ast.Store())], expression))


def parameters(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def thunk(value: ast.expr, *names: str) -> ast.Lambda:
    return at(value, ast.Lambda(parameters(*names), value))


def define(place: ast.AST, name: str, body: list[ast.stmt], *names: str) -> ast.FunctionDef:
    fields: dict[str, Any] = {"type_params": []} if "type_params" in ast.FunctionDef._fields else {}
    return at(place, ast.FunctionDef(name=name, args=parameters(*names), body=body, decorator_list=[], **fields))


def is_converter(node: ast.AST) -> bool:
    return type(node) is ast.Attribute and type(node.value) is ast.Name and node.value.id == PREFIX


def is_generated(node: ast.AST, name: str | None = None) -> bool:
    """Whether this is a converter, or a call of one: any, or the one named."""
    function = node.func if isinstance(node, ast.Call) else node
    return is_converter(function) and name in (None, function.attr)  # type: ignore[attr-defined]


def children(node: ast.AST) -> list[ast.AST]:
    """Those of `ast.iter_child_nodes` that have parts. The first call of a converted model waits for this."""
    found = []
    for value in node.__dict__.values():
        if type(value) is list:
            found += [item for item in value if isinstance(item, ast.AST) and not isinstance(item, _ATOMS)]
        elif isinstance(value, ast.AST) and not isinstance(value, _ATOMS):
            found.append(value)
    return found


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """These nodes and all below them, but for the insides of functions and classes."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, SCOPES):
            pending.extend(children(node))


def holds(nodes: Iterable[ast.AST], kinds: tuple[type[ast.AST], ...]) -> bool:
    return any(isinstance(node, kinds) for node in in_scope(nodes))


def can_defer(*nodes: ast.AST) -> bool:
    """Whether these expressions mean the same inside a lambda."""
    return not holds(nodes, (*SUSPENSIONS, ast.NamedExpr))


def jumps_in(statements: Iterable[ast.AST]) -> set[type[ast.AST]]:
    """Which of return, break and continue can leave these statements."""
    found: set[type[ast.AST]] = set()
    for node in statements:
        if isinstance(node, (ast.Return, ast.Break, ast.Continue)):
            found.add(type(node))
        elif isinstance(node, LOOPS):
            found |= (jumps_in(node.body) & {ast.Return}) | jumps_in(node.orelse)
        elif not isinstance(node, (*SCOPES, ast.expr)):
            found |= jumps_in(children(node))
    return found


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables of the enclosing function that this code binds or deletes."""
    names: set[str] = set()
    own: set[ast.AST] = set()  # a comprehension's variables
    for node in in_scope(nodes):
        if isinstance(node, ast.comprehension):
            own.update(ast.walk(node.target))
        elif isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load) and node not in own:
                names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.MatchMapping):
            names.update([node.rest] if node.rest else [])
        elif name := getattr(node, "name", None):
            names.add(name)
    return names


def declared(nodes: Iterable[ast.AST], kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    return {name for node in in_scope(nodes) if isinstance(node, kind) for name in node.names}


class Rewriter(ast.NodeTransformer):
    """Leaves alone what must stay as written: patterns, annotations, and classes, whose methods convert when called."""

    statements_only = False

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, _LEFT_AS_WRITTEN) or (self.statements_only and isinstance(node, ast.expr)):
            return node
        if method := getattr(self, "visit_" + type(node).__name__, None):
            return method(node)
        return node if type(node) is ast.Name or is_converter(node) else self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        returns, node.returns = node.returns, None
        self.generic_visit(node)
        node.returns = returns
        return node

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> Any:
        return node

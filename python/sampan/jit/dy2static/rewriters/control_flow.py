"""The blocks of ``if``, ``while`` and ``for`` become functions that share the variables of the one they were in."""

from __future__ import annotations

import ast
import itertools
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import (
    PREFIX,
    SUSPENSIONS,
    Rewriter,
    at,
    bound_names,
    call,
    declared,
    define,
    holds,
    in_scope,
    jumps_in,
    load,
)

_DEBUGGERS = {"breakpoint", "set_trace"}


class ControlFlow(Rewriter):
    statements_only = True

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._globals: set[str] = set()
        self._variables: set[str] = set()
        self._shared: set[str] = set()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        outer = self._globals, self._variables, self._shared
        arguments = {argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)}
        self._globals, self._shared = declared(node.body, ast.Global), set()
        self._variables = (bound_names(node.body) | arguments) - self._globals
        super().visit_FunctionDef(node)
        # A bare annotation makes a name this function's own, and gives it no value.
        for name in sorted(self._shared - arguments - declared(node.body, ast.Nonlocal), reverse=True):
            node.body.insert(0, at(node, ast.AnnAssign(ast.Name(name, ast.Store()), ast.Constant(...), None, 1)))
        self._globals, self._variables, self._shared = outer
        return node

    def _piece(self, place: ast.stmt, name: str, block: list[ast.stmt], *parameters: str) -> ast.FunctionDef:
        names = bound_names(block)
        if any(getattr(node, "id", getattr(node, "attr", None)) in _DEBUGGERS for node in in_scope(block)):
            names |= self._variables  # so that the debugger finds them all in this frame
        self._shared |= names - self._globals
        body = [lowered for node in block for lowered in _as_list(self.visit(node))] or [ast.Pass()]
        for kind, chosen in ((ast.Nonlocal, names - self._globals), (ast.Global, names & self._globals)):
            if chosen:
                body.insert(0, kind(sorted(chosen)))
        return define(place, f"{PREFIX}_{name}", body, *parameters)

    def visit_If(self, node: ast.If) -> Any:
        if not _can_move(node.body + node.orelse):
            node.test = call(node.test, "Holds", node.test)
            return self.generic_visit(node)
        number = next(self._numbers)
        blocks = {"then": node.body, "else": node.orelse} if node.orelse else {"then": node.body}
        pieces = [self._piece(node, f"{role}_{number}", block) for role, block in blocks.items()]
        return _run(node, "IfElse", pieces, node.test)

    def visit_While(self, node: ast.While) -> Any:
        if node.orelse or not _can_move([node.test, *node.body]):
            node.test = call(node.test, "Holds", node.test)
            return self.generic_visit(node)
        number = next(self._numbers)
        test = self._piece(node, f"test_{number}", [at(node, ast.Return(node.test))])
        return _run(node, "While", [test, self._piece(node, f"body_{number}", node.body)])

    def visit_For(self, node: ast.For) -> Any:
        if node.orelse or not _can_move(node.body):
            node.iter = call(node.iter, "Iter", node.iter)
            return self.generic_visit(node)
        item = f"{PREFIX}_item"
        block = [at(node, ast.Assign([node.target], load(item))), *node.body]
        return _run(node, "For", [self._piece(node, f"body_{next(self._numbers)}", block, item)], node.iter)


def _as_list(result: Any) -> list[ast.stmt]:
    return result if isinstance(result, list) else [result]


def _can_move(nodes: list[Any]) -> bool:
    return not holds(nodes, SUSPENSIONS) and not jumps_in(nodes)


def _run(node: ast.stmt, name: str, pieces: list[ast.FunctionDef], *first: ast.expr) -> list[ast.stmt]:
    return [*pieces, at(node, ast.Expr(call(node, name, *first, *(load(piece.name) for piece in pieces))))]

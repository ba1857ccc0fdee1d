"""Makes statements mean the same once they are moved into an inner function, and shows what they bind outside."""

from __future__ import annotations

import ast
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import (
    Rewriter,
    assign,
    at,
    bound_names,
    call,
    declared,
    load,
    thunk,
)


class Scopes(Rewriter):
    def __init__(self) -> None:
        self._outer_names: set[str] = set()
        self._instance: str | None = None

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        outer = self._outer_names, self._instance
        global_names, nonlocal_names = declared(node.body, ast.Global), declared(node.body, ast.Nonlocal)
        self._outer_names = global_names | nonlocal_names
        self._instance = next((argument.arg for argument in node.args.posonlyargs + node.args.args), None)
        super().visit_FunctionDef(node)
        self._outer_names, self._instance = outer
        if global_names:
            node.body.insert(0, at(node, ast.Global(sorted(global_names))))
        if nonlocal_names:
            node.body.insert(0, at(node, ast.Nonlocal(sorted(nonlocal_names))))
        return node

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            return at(node, ast.Pass())
        if not isinstance(node, ast.stmt) or not self._outer_names:
            return super().visit(node)
        header = [child for child in ast.iter_child_nodes(node) if isinstance(child, (ast.expr, ast.withitem))]
        names = bound_names(header if isinstance(node, (ast.If, ast.For, ast.While, ast.With, ast.Try)) else [node])
        checks = [
            at(node, ast.Expr(call(node, "Rebind", ast.Constant(name), thunk(load(name)))))
            for name in sorted(names & self._outer_names)
        ]
        result = super().visit(node)
        return checks + (result if isinstance(result, list) else [result])

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        """A name that is declared nonlocal can have no annotation."""
        return self.generic_visit(at(node, ast.Assign([node.target], node.value) if node.value else ast.Pass()))

    def visit_Call(self, node: ast.Call) -> Any:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args and self._instance:
            node.args = [load("__class__"), load(self._instance)]
        return self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> Any:
        return [*(at(node, ast.Expr(call(node, "Module", ast.Constant(alias.name)))) for alias in node.names), node]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        """What it binds is read from the module like any attribute."""

        def module(*members: str) -> ast.Call:
            name = ast.Constant("." * node.level + (node.module or ""))
            package = load("__package__") if node.level else ast.Constant(None)
            return call(node, "Module", name, package, *map(ast.Constant, members))

        reads = [assign(node, a.asname or a.name, ast.Attribute(module(), a.name, ast.Load())) for a in node.names]
        return [at(node, ast.Expr(module(*(alias.name for alias in node.names)))), node, *reads]

"""Checks each read of a variable that a branch or a loop assigns, since it may have a value in some runs only."""

from __future__ import annotations

import ast
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import PREFIX, Rewriter, bound_names, call, is_generated


class Variables(Rewriter):
    def __init__(self) -> None:
        self._names: set[str] | None = None

    def visit(self, node: ast.AST) -> Any:
        if self._names is None:
            self._names = set()
            for inner in ast.walk(node):
                if isinstance(inner, (ast.If, ast.For, ast.While)):
                    self._names |= bound_names([inner])
                elif isinstance(inner, ast.Nonlocal):
                    self._names.update(inner.names)
        return super().visit(node)

    def visit_Name(self, node: ast.Name) -> Any:
        is_checked = isinstance(node.ctx, ast.Load) and node.id in (self._names or ())
        return call(node, "Ld", node) if is_checked and not node.id.startswith(PREFIX) else node

    def visit_Call(self, node: ast.Call) -> Any:
        return node if is_generated(node, "Rebind") else self.generic_visit(node)

    def visit_Return(self, node: ast.Return | ast.Assign) -> Any:
        is_handed_on = all(isinstance(target, ast.Name) for target in getattr(node, "targets", ()))
        self.generic_visit(node)
        if is_handed_on and isinstance(node.value, ast.Call) and is_generated(node.value, "Ld"):
            node.value = call(node.value, "Value", *node.value.args)
        return node

    visit_Assign = visit_Return

    # The converters of operators look at their operands themselves: `x is None` needs no value.
    def _operand(self, node: ast.expr) -> Any:
        return node if isinstance(node, ast.Name) else self.visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        node.left, node.right = self._operand(node.left), self._operand(node.right)
        return node

    def visit_Compare(self, node: ast.Compare) -> Any:
        node.left, *node.comparators = map(self._operand, [node.left, *node.comparators])
        return node

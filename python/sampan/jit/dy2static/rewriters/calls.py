"""Calls. The converter gives the function to call, so that it is called from the user's own frame."""

from __future__ import annotations

import ast
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import Rewriter, call, is_converter


class Calls(Rewriter):
    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if not is_converter(node.func):
            node.func = call(node, "Call", node.func)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        super().visit_FunctionDef(node)
        node.decorator_list = [call(decorator, "Call", decorator) for decorator in node.decorator_list]
        return node


class EagerCalls(Rewriter):
    """For a function that runs eagerly, so that what it calls may still be a graph. Inner functions stay as written."""

    def __init__(self) -> None:
        self._is_inside = False

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (ast.FunctionDef, ast.Lambda)):
            if self._is_inside:
                return node
            self._is_inside = True
        return super().visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        node.func = call(node, "EagerCall", node.func)
        return node

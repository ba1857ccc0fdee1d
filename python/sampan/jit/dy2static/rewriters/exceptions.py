"""``assert``, ``raise``, ``try`` and ``with``."""

from __future__ import annotations

import ast
import copy
import sys
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import Rewriter, at, call, load, thunk


class Exceptions(Rewriter):
    statements_only = True

    def visit_Assert(self, node: ast.Assert) -> Any:
        if sys.flags.optimize:
            return at(node, ast.Pass())
        error = at(node, ast.Call(load("AssertionError"), [node.msg] if node.msg else [], []))
        failed = at(node, ast.UnaryOp(ast.Not(), node.test))
        return self.visit(at(node, ast.If(failed, [at(node, ast.Raise(error, None))], [])))

    def visit_Raise(self, node: ast.Raise) -> Any:
        if node.exc is not None:
            node.exc = call(node, "Raise", node.exc)
        return node

    def visit_Try(self, node: Any) -> Any:
        self.generic_visit(node)
        caught = [handler.type or load("BaseException") for handler in node.handlers if not _only_cleans_up(handler)]
        if caught:
            watch = call(node, "Try", thunk(ast.Tuple(copy.deepcopy(caught), ast.Load())))
            node.body = [at(node, ast.With([ast.withitem(watch, None)], node.body))]
        elif node.finalbody or any(len(handler.body) > 1 for handler in node.handlers):
            return [at(node, ast.Expr(call(node, "CleanUp"))), node]
        return node

    visit_TryStar = visit_Try

    def visit_With(self, node: ast.With) -> Any:
        self.generic_visit(node)
        for item in node.items:
            item.context_expr = call(item.context_expr, "With", item.context_expr)
        return node


def _only_cleans_up(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    leaves_early = any(isinstance(node, (ast.Return, ast.Break, ast.Continue)) for node in ast.walk(handler))
    return isinstance(last, ast.Raise) and last.exc is None and not leaves_early

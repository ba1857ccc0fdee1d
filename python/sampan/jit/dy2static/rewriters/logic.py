"""``and``, ``or``, ``not``, conditional expressions and chained comparisons."""

from __future__ import annotations

import ast
from typing import Any

from sampan.jit.dy2static.rewriters.operators import symbol
from sampan.jit.dy2static.rewriters.syntax import Rewriter, call, can_defer, is_generated, thunk


class Logic(Rewriter):
    def _condition(self, node: ast.expr) -> Any:
        """Where only the truth matters, the operands of ``and`` and ``or`` need no common type."""
        if not isinstance(node, ast.BoolOp):
            return self.visit(node)
        values = [self._condition(value) for value in node.values]
        return self._boolean(node, [v if _gives_bool(v) else call(node, "Truth", v) for v in values])

    def _boolean(self, node: ast.BoolOp, values: list[ast.expr]) -> ast.expr:
        if not can_defer(*values[1:]):
            node.values = [call(node, "Decided", value) for value in values[:-1]] + values[-1:]
            return node
        result = values[-1]
        for value in reversed(values[:-1]):
            result = call(node, "And" if isinstance(node.op, ast.And) else "Or", value, thunk(result))
        return result

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        return self._boolean(node, [self.visit(value) for value in node.values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if not isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return call(node, "Not", self._condition(node.operand))

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        test, body, orelse = self._condition(node.test), self.visit(node.body), self.visit(node.orelse)
        if can_defer(body, orelse):
            return call(node, "IfExp", test, thunk(body), thunk(orelse))
        node.test, node.body, node.orelse = call(node, "Holds", test), body, orelse
        return node

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        if len(node.ops) == 1:
            return node
        if not can_defer(*node.comparators):
            node.left = call(node, "Decided", node.left)
            node.comparators = [call(node, "Decided", value) for value in node.comparators]
            return node
        links = [part for op, v in zip(node.ops, node.comparators, strict=True) for part in (symbol(op), thunk(v))]
        return call(node, "Chain", node.left, *links)

    def visit_If(self, node: ast.If | ast.While) -> Any:
        test, node.test = self._condition(node.test), ast.Constant(None)
        self.generic_visit(node)
        node.test = test
        return node

    visit_While = visit_If

    def visit_comprehension(self, node: ast.comprehension) -> Any:
        node.iter = self.visit(node.iter)
        node.ifs = [call(test, "Holds", self._condition(test)) for test in node.ifs]
        return node

    def visit_match_case(self, node: ast.match_case) -> Any:
        self.generic_visit(node)
        if node.guard is not None:
            node.guard = call(node.guard, "Holds", node.guard)
        return node


def _gives_bool(node: ast.expr) -> bool:
    return is_generated(node, "Not") or is_generated(node, "Truth")

"""Arithmetic and comparisons, which may run a user's method or change a container."""

from __future__ import annotations

import ast
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import Rewriter, assign, call, load

_SYMBOLS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.MatMult: "@", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
    ast.USub: "-", ast.UAdd: "+", ast.Invert: "~",
}  # fmt: skip


def symbol(operator: ast.AST, suffix: str = "") -> ast.Constant:
    return ast.Constant(_SYMBOLS[type(operator)] + suffix)


class Operators(Rewriter):
    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return call(node, "Op", self.visit(node.left), symbol(node.op), self.visit(node.right))

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        return call(node, "Op", node.left, symbol(node.ops[0]), node.comparators[0]) if len(node.ops) == 1 else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.operand, ast.Constant):
            return node
        return call(node, "Unary", symbol(node.op), self.visit(node.operand))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return node
        return assign(node, node.target.id, call(node, "Op", load(node.target.id), symbol(node.op, "="), node.value))

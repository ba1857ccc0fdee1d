"""Formatted strings, which may show a value that is known only when the graph runs."""

from __future__ import annotations

import ast
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import Rewriter, call


class Text(Rewriter):
    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        return call(node, "Text", *map(self.visit, node.values))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        conversion = ast.Constant(chr(node.conversion) if node.conversion >= 0 else "")
        spec = self.visit(node.format_spec) if node.format_spec else ast.Constant("")
        return call(node, "Field", self.visit(node.value), conversion, spec)

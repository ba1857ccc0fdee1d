"""Attributes, items and iteration: the ways in which code reads and writes the objects around it."""

from __future__ import annotations

import ast
import itertools
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import PREFIX, Rewriter, at, call, is_converter, load

_UNPACKING = (ast.Tuple, ast.List)


class Access(Rewriter):
    def __init__(self) -> None:
        self._numbers = itertools.count(1)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> Any:
        if not is_converter(node):
            self.generic_visit(node)
            node.value = call(node, "At" if isinstance(node.ctx, ast.Load) else "Into", node.value)
        return node

    visit_Subscript = visit_Attribute

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        assert not isinstance(node.target, ast.Name) and isinstance(node.target.value, ast.Call)
        node.target.value = call(node, "Update", *node.target.value.args)
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        later = self._unnested(node)
        self.generic_visit(node)
        if any(isinstance(t, _UNPACKING) for t in node.targets) and not isinstance(node.value, ast.Tuple):
            node.value = call(node.value, "Iter" if len(node.targets) == 1 else "Decided", node.value)
        steps = [node]
        for part, target in later.items():
            steps += self.visit_Assign(at(node, ast.Assign([target], load(part))))
        # What a part still held would count as shared.
        return [*steps, at(node, ast.Delete([ast.Name(part, ast.Del()) for part in later]))] if later else steps

    def _unnested(self, node: ast.Assign) -> dict[str, ast.expr]:
        """``(a, b), c = x`` becomes ``part_1, part_2 = x``, so that a converter can see each unpacking.

        Gives the target of each part, in the order in which Python assigns them.
        """
        items = node.targets[0].elts if len(node.targets) == 1 and isinstance(node.targets[0], _UNPACKING) else []
        later: dict[str, ast.expr] = {}
        for position, item in enumerate(items) if any(isinstance(item, _UNPACKING) for item in items) else ():
            part = ast.Name(f"{PREFIX}_part_{next(self._numbers)}", ast.Store())
            later[part.id] = item.value if isinstance(item, ast.Starred) else item
            items[position] = ast.Starred(part, ast.Store()) if isinstance(item, ast.Starred) else part
        return later

    def visit_comprehension(self, node: ast.comprehension) -> Any:
        self.generic_visit(node)
        node.iter = call(node.iter, "Iter", node.iter)
        return node

    def visit_YieldFrom(self, node: ast.YieldFrom) -> Any:
        node.value = call(node, "Iter", self.visit(node.value))
        return node

    def visit_Starred(self, node: ast.Starred) -> Any:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = call(node, "Iter", node.value)
        return node

    def visit_List(self, node: ast.List | ast.Tuple) -> Any:
        self.generic_visit(node)
        for item in node.elts:
            if isinstance(item, ast.Starred) and isinstance(item.value, ast.Call):
                item.value = call(item, "Splice", *item.value.args)
        return node

    visit_Tuple = visit_List

    def visit_keyword(self, node: ast.keyword) -> Any:
        self.generic_visit(node)
        if node.arg is None:
            node.value = call(node.value, "Decided", node.value)
        return node

    def visit_Dict(self, node: ast.Dict) -> Any:
        self.generic_visit(node)
        node.values = [v if k else call(v, "Decided", v) for k, v in zip(node.keys, node.values, strict=True)]
        node.keys = [key and _key(key) for key in node.keys]
        return node

    def visit_Set(self, node: ast.Set) -> Any:
        self.generic_visit(node)
        node.elts = [_key(item) for item in node.elts]
        return node

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        self.generic_visit(node)
        node.key = _key(node.key)
        return node

    def visit_SetComp(self, node: ast.SetComp) -> Any:
        self.generic_visit(node)
        node.elt = _key(node.elt)
        return node


def _key(node: ast.expr) -> ast.expr:
    return node if isinstance(node, (ast.Constant, ast.Starred)) else call(node, "Key", node)

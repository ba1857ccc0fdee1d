"""Attributes, items and iteration: the ways in which code reads and writes the objects around it."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import PREFIX, Rewriter, at, call, is_converter, load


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
        later = [step for target in node.targets for step in self._unnested(node, target)]
        self.generic_visit(node)
        if any(isinstance(t, (ast.Tuple, ast.List)) for t in node.targets) and not isinstance(node.value, ast.Tuple):
            node.value = call(node.value, "Iter" if len(node.targets) == 1 else "Decided", node.value)
        return [node, *(step for inner in later for step in self.visit_Assign(inner))]

    def _unnested(self, node: ast.Assign, target: ast.expr) -> Iterator[ast.Assign]:
        """``a, (b, c) = x`` becomes ``a, part = x`` and ``b, c = part``, so that a converter sees each unpacking."""
        items = target.elts if isinstance(target, (ast.Tuple, ast.List)) else []
        for position, item in enumerate(items):
            if isinstance(item, (ast.Tuple, ast.List)):
                part = f"{PREFIX}_part_{next(self._numbers)}"
                items[position] = ast.Name(part, ast.Store())
                yield at(node, ast.Assign([item], load(part)))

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

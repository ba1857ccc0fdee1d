"""Attributes, items and iteration: the ways in which code reads and writes the objects around it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import Rewriter, call, is_converter

_UNPACKING = (ast.Tuple, ast.List)


class Access(Rewriter):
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
        self.generic_visit(node)
        unpacking = [target for target in node.targets if isinstance(target, _UNPACKING)]
        is_nested = any(isinstance(part, _UNPACKING) for target in unpacking for part in _parts_of(target))
        if not unpacking or (isinstance(node.value, ast.Tuple) and not is_nested):
            return node
        if len(node.targets) == 1:
            node.value = _unpacking("Unpack", node.value, node.targets[0])
        else:
            node.value = call(node.value, "Decided", node.value)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> Any:
        self.generic_visit(node)
        node.iter = _unpacking("UnpackEach", call(node.iter, "Iter", node.iter), node.target)
        return node

    def visit_For(self, node: ast.For) -> Any:
        self.generic_visit(node)
        node.iter = _unpacking("UnpackEach", node.iter, node.target)
        return node

    def visit_withitem(self, node: ast.withitem) -> Any:
        self.generic_visit(node)
        node.context_expr = _unpacking("UnpackEntered", node.context_expr, node.optional_vars)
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


def _parts_of(target: ast.Tuple | ast.List) -> Iterator[ast.expr]:
    """``a, *(b, c)`` takes the items as ``a, b, c`` does."""
    for part in target.elts:
        if isinstance(part, ast.Starred) and isinstance(part.value, _UNPACKING):
            yield from _parts_of(part.value)
        else:
            yield part


def _layout(target: ast.expr) -> Any:
    if isinstance(target, _UNPACKING):
        return tuple(map(_layout, _parts_of(target)))
    return "*" if isinstance(target, ast.Starred) else None


def _unpacking(converter: str, value: ast.expr, target: ast.expr | None) -> ast.expr:
    return call(value, converter, value, ast.Constant(_layout(target))) if isinstance(target, _UNPACKING) else value


def _key(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Starred):
        node.value = call(node, "Keys", node.value)
    return node if isinstance(node, (ast.Constant, ast.Starred)) else call(node, "Key", node)

"""List comprehensions, whose length may depend on data."""

from __future__ import annotations

import ast
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import PREFIX, Rewriter, at, call, can_defer, load, thunk

# These read a generator to its end at once, so a list does as well.
_CONSUMERS = {"list", "tuple", "sum", "min", "max"}


def _can_split(node: ast.ListComp | ast.GeneratorExp) -> bool:
    """A closure made inside would see a variable of its own in each pass, where Python gives them all the same one."""
    closures = (ast.Lambda, ast.GeneratorExp)
    parts = [node.elt, *node.generators]
    consumed = {argument for part in parts for inner in ast.walk(part) for argument in _consumed(inner)}
    has_closure = any(isinstance(n, closures) and n not in consumed for part in parts for n in ast.walk(part))
    return can_defer(node) and not has_closure and not any(loop.is_async for loop in node.generators)


def _consumed(node: ast.AST) -> list[ast.GeneratorExp]:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _CONSUMERS:
        return [argument for argument in node.args[:1] if isinstance(argument, ast.GeneratorExp)]
    return []


class Comprehensions(Rewriter):
    def visit_Call(self, node: ast.Call) -> Any:
        for generator in _consumed(node):
            node.args[0] = at(generator, ast.ListComp(generator.elt, generator.generators))
        return self.generic_visit(node)

    def visit_ListComp(self, node: ast.ListComp) -> Any:
        can_split = _can_split(node)
        self.generic_visit(node)
        if not can_split:
            return node
        # Each pass gives a list: of one element, of none if a condition fails, or of all that an inner loop gives.
        part: ast.expr = at(node.elt, ast.List([node.elt], ast.Load()))
        for loop in reversed(node.generators):
            for condition in reversed(loop.ifs):
                part = at(condition, ast.IfExp(condition, part, ast.List([], ast.Load())))
            if isinstance(loop.target, ast.Name):
                each = thunk(part, loop.target.id)
            else:
                item = f"{PREFIX}_item"
                once = ast.comprehension(loop.target, ast.List([load(item)], ast.Load()), [], 0)
                each = thunk(call(node, "Only", at(node, ast.ListComp(part, [once]))), item)
            part = call(node, "ListComp", loop.iter, each)
        return part

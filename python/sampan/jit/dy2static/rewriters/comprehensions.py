"""List comprehensions, whose length may depend on data."""

from __future__ import annotations

import ast
import copy
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import PREFIX, Rewriter, at, call, can_defer, load, thunk

# These read a generator to its end at once, so a list does as well.
_CONSUMERS = {"list", "tuple", "sum", "min", "max"}
# These stop at the first item that settles the answer.
_SEARCHES = {"any", "all"}


def _can_split(node: ast.ListComp | ast.GeneratorExp) -> bool:
    """A closure made inside would see a variable of its own in each pass, where Python gives them all the same one."""
    closures = (ast.Lambda, ast.GeneratorExp)
    parts = [node.elt, *node.generators]
    consumed = {argument for part in parts for inner in ast.walk(part) for argument in _consumed(inner)}
    has_closure = any(isinstance(n, closures) and n not in consumed for part in parts for n in ast.walk(part))
    return can_defer(node) and not has_closure and not any(loop.is_async for loop in node.generators)


def _consumed(node: ast.AST, consumers: set[str] = _CONSUMERS | _SEARCHES) -> list[ast.GeneratorExp]:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in consumers:
        return [argument for argument in node.args[:1] if isinstance(argument, ast.GeneratorExp)]
    return []


def _function_of(target: ast.expr, value: ast.expr) -> ast.Lambda:
    """``lambda target: value``, also for a target that unpacks."""
    if isinstance(target, ast.Name):
        return thunk(value, target.id)
    item = f"{PREFIX}_item"
    once = ast.comprehension(copy.deepcopy(target), ast.List([load(item)], ast.Load()), [], 0)
    return thunk(call(value, "Only", at(value, ast.ListComp(value, [once]))), item)


class Comprehensions(Rewriter):
    def visit_Call(self, node: ast.Call) -> Any:
        # The `key` of `min` and `max` takes turns with the generator, and either may print or draw random numbers.
        has_key = any(keyword.arg == "key" for keyword in node.keywords)
        lazy = _consumed(node, _SEARCHES | _CONSUMERS if has_key else _SEARCHES)
        searched = [generator for generator in lazy if len(generator.generators) == 1 and _can_split(generator)]
        for generator in [] if searched else _consumed(node, _CONSUMERS):
            node.args[0] = at(generator, ast.ListComp(generator.elt, generator.generators))
        self.generic_visit(node)
        for generator in searched:
            (loop,) = generator.generators
            functions = (_function_of(loop.target, value) for value in (generator.elt, *loop.ifs))
            node.args[0] = call(generator, "Generator", loop.iter, *functions)
        return node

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
            part = call(node, "ListComp", loop.iter, _function_of(loop.target, part))
        return part

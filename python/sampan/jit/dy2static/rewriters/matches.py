"""``match``. One that only compares values is a chain of ``if``; in any other, Python does the matching."""

from __future__ import annotations

import ast
import copy
from typing import Any

from sampan.jit.dy2static.rewriters.syntax import PREFIX, Rewriter, assign, at, call, load, thunk


def _test(pattern: ast.pattern, subject: str) -> ast.expr | None:
    if isinstance(pattern, ast.MatchValue):
        return at(pattern, ast.Compare(load(subject), [ast.Eq()], [pattern.value]))
    if isinstance(pattern, ast.MatchSingleton):
        return at(pattern, ast.Compare(load(subject), [ast.Is()], [ast.Constant(pattern.value)]))
    if isinstance(pattern, ast.MatchOr):
        tests = [test for option in pattern.patterns if (test := _test(option, subject))]
        return at(pattern, ast.BoolOp(ast.Or(), tests)) if len(tests) == len(pattern.patterns) else None
    is_wildcard = isinstance(pattern, ast.MatchAs) and pattern.name is None
    return at(pattern, ast.Constant(True)) if is_wildcard else None


class Matches(Rewriter):
    statements_only = True

    def visit_Match(self, node: ast.Match) -> Any:
        self.generic_visit(node)
        subject = f"{PREFIX}_subject_{node.lineno}"
        chain: list[ast.stmt] = []
        for case in reversed(node.cases):
            if (test := _test(case.pattern, subject)) is None:
                return self._watched(node)
            if case.guard is None and isinstance(test, ast.Constant):
                chain = case.body
            else:
                test = at(test, ast.BoolOp(ast.And(), [test, case.guard])) if case.guard else test
                chain = [at(case.pattern, ast.If(test, case.body, chain))]
        return [assign(node, subject, node.subject), *chain]

    def _watched(self, node: ast.Match) -> ast.Match:
        """The converter gets to see the subject, and the names that patterns look up."""
        patterns = [inner for case in node.cases for inner in ast.walk(case.pattern)]
        named = [p.value for p in patterns if isinstance(p, ast.MatchValue) and isinstance(p.value, ast.Attribute)]
        fields = [ast.Constant(name) for p in patterns if isinstance(p, ast.MatchClass) for name in p.kwd_attrs]
        values = ast.List([*copy.deepcopy(named), *fields], ast.Load())
        node.subject = call(node.subject, "Match", node.subject, thunk(values))
        return node

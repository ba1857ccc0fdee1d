"""``return``, ``break`` and ``continue`` become flags, which a branch on a tensor can set like any variable."""

from __future__ import annotations

import ast
import itertools
from typing import Any, NamedTuple

from sampan.jit.dy2static.rewriters.syntax import (
    LOOPS,
    PREFIX,
    SCOPES,
    SUSPENSIONS,
    Rewriter,
    assign,
    at,
    call,
    converter,
    holds,
    in_scope,
    jumps_in,
    load,
    thunk,
)

RESULT = f"{PREFIX}_result"
_RETURNED = f"{PREFIX}_returned"


class _Loop(NamedTuple):
    ended: str  # by break or return
    skipping: str  # the rest of this pass; the same flag if the loop has no continue


def _always_leaves(block: list[ast.stmt]) -> bool:
    """Whether control never reaches the end of the block."""
    for node in block:
        if isinstance(node, (ast.Return, ast.Break, ast.Continue, ast.Raise)):
            return True
        if isinstance(node, ast.If) and _always_leaves(node.body) and _always_leaves(node.orelse):
            return True
        is_endless = isinstance(node, ast.While) and isinstance(node.test, ast.Constant) and node.test.value
        if isinstance(node, ast.While) and is_endless and ast.Break not in jumps_in(node.body):
            return True
    return False


def _unless(place: ast.AST, flag: str, block: list[ast.stmt]) -> ast.stmt:
    return at(place, ast.If(ast.UnaryOp(ast.Not(), load(flag)), block, []))


class Jumps(Rewriter):
    statements_only = True

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._loops: list[_Loop | None] = []  # None for one that stays Python's own
        self._lowers_returns = False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        super().visit_FunctionDef(node)
        nodes = list(in_scope(node.body))
        if any(jumps_in(getattr(inner, "finalbody", ())) for inner in nodes):
            return node  # such a jump also swallows an exception, which no flag does
        self._lowers_returns = not holds(node.body, SUSPENSIONS) and any(
            ast.Return in jumps_in([inner]) for inner in nodes if isinstance(inner, (ast.If, *LOOPS))
        )
        if not self._lowers_returns:
            node.body = self._block(node.body)
            return node
        last = node.body[-1]
        body = self._block([*node.body, at(last, ast.Return(None))])
        start = [assign(node, _RETURNED, False), assign(node, RESULT, converter("UNSET"))]
        node.body = [*start, *body, at(last, ast.Return(call(last, "Value", load(RESULT))))]
        return node

    def _is_lowered(self, kinds: set[type[ast.AST]]) -> bool:
        in_lowered_loop = bool(self._loops and self._loops[-1])
        return (ast.Return in kinds and self._lowers_returns) or (bool(kinds - {ast.Return}) and in_lowered_loop)

    def _guard_flag(self) -> str:
        return self._loops[-1].skipping if self._loops and self._loops[-1] else _RETURNED

    def _block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        lowered: list[ast.stmt] = []
        for position, node in enumerate(block):
            rest = block[position + 1 :]
            if not self._is_lowered(jumps_in([node])):
                lowered += self._statement(node)
                continue
            if _always_leaves([node]):
                rest = []
            elif isinstance(node, ast.If) and (_always_leaves(node.body) or _always_leaves(node.orelse)):
                # Inside the other branch, the rest sees none of what the one that left has assigned.
                (node.orelse if _always_leaves(node.body) else node.body).extend(rest)
                rest = []
            lowered += self._statement(node)
            return [*lowered, _unless(rest[0], self._guard_flag(), self._block(rest))] if rest else lowered
        return lowered

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        if isinstance(node, (ast.Return, ast.Break, ast.Continue)):
            return self._jump(node) if self._is_lowered({type(node)}) else [node]
        if isinstance(node, LOOPS):
            return self._loop(node)
        if isinstance(node, SCOPES):
            return [node]
        if hasattr(node, "handlers"):
            self._prepare_try(node)
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for field in ("body", "orelse", "finalbody"):
                if hasattr(holder, field):
                    setattr(holder, field, self._block(getattr(holder, field)))
        return [node]

    def _prepare_try(self, node: Any) -> None:
        """A jump skips the ``else``, and is called off by an exception on its way out, as from an ``__exit__``."""
        if not self._is_lowered(jumps_in(node.body)):
            return
        if node.orelse:
            node.orelse = [_unless(node, self._guard_flag(), node.orelse)]
        for handler in node.handlers:
            flags = [*([_RETURNED] if self._lowers_returns else []), *self._loop_flags()]
            handler.body[:0] = [assign(handler, flag, False) for flag in dict.fromkeys(flags)]

    def _loop_flags(self) -> list[str]:
        return [flag for loop in self._loops for flag in loop or ()]

    def _jump(self, node: ast.Return | ast.Break | ast.Continue) -> list[ast.stmt]:
        if isinstance(node, ast.Return):
            flags = [_RETURNED, *self._loop_flags()]
            first = [assign(node, RESULT, node.value or ast.Constant(None))]
        else:
            loop = self._loops[-1]
            assert loop is not None
            flags, first = list(loop) if isinstance(node, ast.Break) else [loop.skipping], []
        return first + [assign(node, flag, True) for flag in dict.fromkeys(flags)]

    def _loop(self, node: ast.For | ast.While | ast.AsyncFor) -> list[ast.stmt]:
        kinds = jumps_in(node.body)
        stays = holds([node], SUSPENSIONS) or (ast.Return in kinds and not self._lowers_returns)
        ended = f"{PREFIX}_ended_{next(self._numbers)}"
        loop = _Loop(ended, ended.replace("ended", "skipping") if ast.Continue in kinds else ended)
        self._loops.append(None if stays else loop)
        node.body = self._block(node.body)
        self._loops.pop()
        orelse = self._block(node.orelse)
        if stays:
            node.orelse = orelse
            return [node]
        node.orelse = []
        if ast.Continue in kinds:
            node.body.insert(0, assign(node, loop.skipping, False))
        if not kinds - {ast.Continue}:
            return [node, *orelse]
        if isinstance(node, ast.While):
            node.test = at(node.test, ast.BoolOp(ast.And(), [ast.UnaryOp(ast.Not(), load(ended)), node.test]))
        else:
            node.iter = call(node.iter, "Until", node.iter, thunk(load(ended)))
        return [assign(node, ended, False), node, *([_unless(orelse[0], ended, orelse)] if orelse else [])]

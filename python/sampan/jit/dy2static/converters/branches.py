"""``if``, and the expressions that choose: ``and``, ``or``, ``not`` and the ternary."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sampan import _core
from sampan._core import MISSING, Tensor
from sampan.framework import dtype as dtypes
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import attributes, forms, iteration, lists, regions
from sampan.jit.dy2static.converters.placeholders import (
    UNSET,
    OneOf,
    Partial,
    has_runs,
    load,
    negate,
    to_number,
)
from sampan.jit.dy2static.converters.state import State
from sampan.jit.dy2static.converters.trace import Trace, Unreachable, active

_Block = Callable[[], Any]


def truth(value: Any) -> Any:
    """``bool(value)``: a bool, or a weak one if that depends on a tensor."""
    if value is True or value is False or value is None or active.trace is None:
        return bool(value)
    if type(value) is Partial and value.otherwise is None:
        return if_else(value.present, lambda: truth(value.value), lambda: False)
    value = load(value)
    if isinstance(value, Dense):
        if any(size not in (1, -1) for size in _core.known_sizes(value)):
            raise AssertionError(f"a condition must have one element, but its shape is {_core.known_sizes(value)}.")
        return to_number(value, dtypes.bool_)
    if type(value) is OneOf:
        return for_each_option(value, truth)
    if has_runs(value):
        return lists.length(value) > 0
    if type(value) is iteration.Indexed and not value.is_iterator:
        return value.length() > 0
    if (method := attributes.special_method(value, "__bool__")) is not None:
        return truth(method())
    if (method := attributes.special_method(value, "__len__")) is not None and not hasattr(type(value), "__bool__"):
        return truth(method())
    return bool(value)


def holds(value: Any) -> bool:
    """For a condition that has to stay Python's own."""
    return bool(truth(value))


def if_else(condition: Any, if_true: _Block, if_false: _Block = lambda: None) -> Any:
    """``if_true() if condition else if_false()``.

    On a tensor both are traced, and each variable and object that they change is merged, as is their result.
    """
    condition = truth(condition)
    if not isinstance(condition, Dense):
        return if_true() if condition else if_false()
    assert active.trace is not None
    return _trace_branches(active.trace, condition, (if_true, if_false))


def choose(condition: Any, if_true: _Block, if_false: _Block) -> Any:
    return result(if_else(condition, if_true, if_false))


def result(value: Any) -> Any:
    """A value that is returned or assigned. It may go on being None in some runs, but it must have a value."""
    if type(value) is Partial and value.otherwise is not MISSING:
        return value
    return result(value.load()) if type(value) is Partial else load(value)


def logical_and(left: Any, right: _Block) -> Any:
    return choose(left, right, lambda: left)


def logical_or(left: Any, right: _Block) -> Any:
    return choose(left, lambda: left, right)


def logical_not(value: Any) -> Any:
    return negate(truth(value))


def switch(index: Tensor, options: Sequence[Any], use: Callable[[Any], Any], first: int = 0) -> Any:
    """``use(options[index - first])``. Halving keeps the nesting shallow however many there are."""
    if len(options) == 1:
        return use(options[0])
    half = len(options) // 2
    return choose(
        index < first + half,
        lambda: switch(index, options[:half], use, first),
        lambda: switch(index, options[half:], use, first + half),
    )


def for_each_option(value: OneOf, use: Callable[[Any], Any]) -> Any:
    return switch(value.index, value.options, use)


@contextlib.contextmanager
def _inside(branches: _core.Branches, side: int) -> Iterator[None]:
    branches.enter(side)
    try:
        yield
    finally:
        branches.leave()


def _narrowed(trace: Trace, value: Any, condition: Tensor, is_true: bool) -> Any:
    """What a branch knows of a value, as that ``y`` is a tensor where ``y is None`` is false."""
    while id(condition) in trace.negations:
        condition, is_true = trace.negations[id(condition)][1], not is_true
    return value.value if is_true and type(value) is Partial and value.present is condition else value


def _trace_branches(trace: Trace, condition: Tensor, blocks: tuple[_Block, _Block]) -> Any:
    state = State(trace, *blocks)
    before, count = state.read(), len(state.places)
    branches = _core.Branches(condition)
    sides: list[list[Any] | None] = []  # the state and then the result, or None if the branch raises
    for side, block in enumerate(blocks):
        try:
            with _inside(branches, side):
                value = regions.run_block(trace, block)
            sides.append(None if value is regions.RAISES else [*state.read(), value])
        finally:
            state.write(before)
    live = [values for values in sides if values is not None]
    if not live:
        branches.finish([], [], [])
        raise Unreachable

    def visit(values: list[Any] | None) -> list[Any]:
        """Objects inside a value have, for now, the contents that they had on its path."""
        state.write(before if values is None else values[:count])
        return values or [UNSET] * (count + 1)

    changed = sorted({count}.union(*(state.changes(before, values[:count]) for values in live)))
    for values, holds_there in zip(sides, (True, False), strict=True):
        for place in changed if values is not None else ():
            values[place] = _narrowed(trace, values[place], condition, holds_there)  # type: ignore[index]
    merged: dict[int, forms.Form] = {place: forms.Same(live[0][place]) for place in changed}
    is_settled = False
    while not is_settled:
        earlier = dict(merged)
        for values in map(visit, sides):
            merged = {place: forms.settle(form, values[place], state) for place, form in merged.items()}
        is_settled = all(merged[place] is earlier[place] for place in merged)

    names, rows = [*state.names, "this value"], []
    for side, values in enumerate(map(visit, sides)):
        with _inside(branches, side):
            rows.append(regions.lay_out(state, merged, values, names))
    state.write(before)
    tensors = branches.finish(rows[0].values, rows[1].values, rows[0].names)
    *after, value = regions.build(state, merged, iter(tensors), [*before, None], names)
    state.write(after)
    return value

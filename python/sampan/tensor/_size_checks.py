"""Checks of sizes that hold in a graph too. Where it does not know a size yet, it makes the check each time it runs.

`may_be` and `may_match` let an unknown size pass. They are enough only where an operator would go on to refuse it.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.effects import raise_if
from sampan.tensor._sizes import Size

# A tensor has no truth value in a graph, so it may come last after `and`, but never after `not` or `if`.
Truth: TypeAlias = bool | Tensor


def all_of(*truths: Truth) -> Truth:
    result: Truth = True
    for truth in truths:
        if isinstance(truth, Tensor):
            result = truth if result is True else truth & result
        elif not truth:
            return False
    return result


def any_of(*truths: Truth) -> Truth:
    result: Truth = False
    for truth in truths:
        if isinstance(truth, Tensor):
            result = truth if result is False else truth | result
        elif truth:
            return True
    return result


def same_size(a: Size, b: Size) -> Truth:
    return a is b or a == b


def same_shape(x: Sequence[Size], y: Sequence[Size]) -> Truth:
    if len(x) != len(y):
        return False
    return all(map(operator.is_, x, y)) or all_of(*map(same_size, x, y))


def holds_one(sizes: Sequence[Size]) -> Truth:
    """Whether a tensor of this shape has a single element."""
    return all_of(*(size == 1 for size in sizes))


def broadcasts_to(x: Sequence[Size], target: Sequence[Size]) -> Truth:
    result: Truth = len(x) <= len(target)
    for own, size in zip(x[::-1], target[::-1], strict=False):
        if own is not size and not (type(own) is int and (own == 1 or (type(size) is int and own == size))):
            result = all_of(result, any_of(own == size, own == 1))
    return result


def _parts(value: object) -> Iterator[object]:
    if isinstance(value, list | tuple):
        yield "["
        for number, item in enumerate(value):
            yield ", " * (number > 0)
            yield from _parts(item)
        yield "]"
    elif isinstance(value, Tensor) and not value._is_traced and not _core.is_tracing():
        yield value.tolist()
    else:
        yield value


def check_sizes(condition: Truth, message: str, *values: object, error: type[Exception] = ValueError) -> None:
    """Raise unless ``condition`` holds. Each ``{}`` in ``message`` stands for one of ``values``, such as a shape.

    A hand-built program lets an unknown size pass: the check would make every run need the feeds that it mentions.
    """
    if condition is not True and not (isinstance(condition, Tensor) and _core.is_building_program()):
        insist_on_sizes(condition, message, *values, error=error)


def insist_on_sizes(condition: Truth, message: str, *values: object, error: type[Exception] = ValueError) -> None:
    """`check_sizes` that a hand-built program makes too, for a mistake that is worth those feeds."""
    is_open = isinstance(condition, Tensor)
    if not is_open and condition:
        return
    texts = message.split("{}")
    parts: list[object] = [texts[0]]
    for value, text in zip(values, texts[1:], strict=True):
        parts += [*_parts(value), text]
    if is_open:
        raise_if(_ops.logical_not(condition), error, *parts)
    else:
        raise error("".join("-1" if isinstance(part, Tensor) else str(part) for part in parts))


def note_guess(sizes: Iterable[Size]) -> None:
    """Say that a result's rank or meaning follows from ``sizes``, so that a graph has to guess at the unknown ones.

    The graph must raise where it guessed wrong. ``to_static`` then makes that call eagerly, if it may.
    """
    if _core.is_tracing() and not _core.is_building_program() and any(isinstance(size, Tensor) for size in sizes):
        from sampan.jit.dy2static.converters.trace import active

        if active.trace is not None:
            active.trace.guesses_sizes = True


def rule_out(special_case: Truth, message: str, *values: object) -> None:
    """A graph that cannot tell whether it has a special case, which ``message`` describes, guesses that it has not."""
    if isinstance(special_case, Tensor):
        note_guess([special_case])
        advice = " A graph allows for that only if it knows those sizes; give them in input_spec."
        check_sizes(_ops.logical_not(special_case), message + advice, *values)

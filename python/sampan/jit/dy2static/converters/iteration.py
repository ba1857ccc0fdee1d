"""What loops go over. Where the length depends on a tensor, the items are reached by position."""

from __future__ import annotations

import builtins
import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from sampan import _core, _ops
from sampan._core import dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.effects import raise_if
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import attributes, lists, loops, subscripts
from sampan.jit.dy2static.converters.placeholders import Run, has_runs, load, to_number
from sampan.jit.dy2static.converters.trace import active, current, refuse

# The rows of a longer tensor are gone over by a loop in the graph, even though their number is known.
_MOST_UNROLLED_ROWS = 256


class Indexed:
    """A sequence by its length, which is None for an endless one, and a function of the position."""

    def __init__(self, length: Callable[[], Any], item: Callable[[Any], Any], is_iterator: bool = False) -> None:
        self.length, self.item, self.is_iterator = length, item, is_iterator

    def _refuse(self, *_: object) -> NoReturn:
        refuse("the number of these items depends on a tensor.", "Go over them in a for loop or a list comprehension.")

    __iter__ = __getitem__ = __contains__ = __next__ = __str__ = _refuse


def has_unknown_length(items: Any) -> bool:
    if isinstance(items, Dense):
        return items.ndim > 0 and _core.known_sizes(items)[0] < 0
    return type(items) is Indexed or has_runs(items)


def as_indexed(items: Any, may_end_early: bool = False) -> Indexed | None:
    """The items by position, if a loop over them may have to be one in the graph."""
    is_long = isinstance(items, Dense) and items.ndim > 0 and _core.known_sizes(items)[0] > _MOST_UNROLLED_ROWS
    if is_long or has_unknown_length(items) or (may_end_early and type(items) in (range, itertools.count)):
        return by_position(items)
    return None


def _use_up(iterator: object) -> None:
    trace = current()
    if id(iterator) in trace.spent:
        refuse("how far this iterator was read depends on a tensor.", "Make a new one, or index a list.")
    trace.will_change(iterator)
    trace.spent[id(iterator)] = iterator


def by_position(items: Any) -> Indexed:
    if type(items) is Indexed:
        if items.is_iterator:
            _use_up(items)
        return items
    if isinstance(items, Dense):
        size = dims_of(items)[0]
        return Indexed(lambda: size, items.__getitem__)
    if type(items) is range:
        return _steps(items.start, items.step, len(items))
    if type(items) is itertools.count:
        _use_up(items)
        start = next(items)
        return _steps(start, next(items) - start, None)
    sequence = items if isinstance(items, (list, tuple)) else _read_out(iterable(items))
    return Indexed(lambda: lists.length(sequence), lambda position: subscripts.read_item(sequence, position))


def _read_out(items: Any) -> list[Any]:
    if not hasattr(type(items), "__next__"):
        return list(items)
    _use_up(items)
    sequence = list(itertools.islice(items, loops.MOST_UNROLLED + 1))
    if len(sequence) > loops.MOST_UNROLLED:
        refuse("a tensor decides how far this long or endless iterator is read.", "Index a list instead.")
    return sequence


def _steps(start: Any, step: Any, length: Any) -> Indexed:
    is_plain = type(start) is int and type(step) is int and (start, step) == (0, 1)
    return Indexed(lambda: length, lambda position: position if is_plain else start + position * step)


def to_index(value: Any) -> Any:
    if not isinstance(value, Dense):
        return operator.index(value)
    if dtypes.is_floating(value.dtype) or dtypes.is_complex(value.dtype):
        raise TypeError(f"an index must be one integer, but this tensor is {value.dtype}.")
    return to_number(value, dtypes.int64)


def smaller(a: Any, b: Any) -> Any:
    return _ops.minimum(a, b) if isinstance(a, Dense) or isinstance(b, Dense) else min(a, b)


def larger(a: Any, b: Any) -> Any:
    return _ops.maximum(a, b) if isinstance(a, Dense) or isinstance(b, Dense) else max(a, b)


def make_range(*bounds: Any) -> Any:
    if not any(isinstance(bound, Dense) for bound in bounds) or len(bounds) > 3:
        return range(*bounds)
    numbers = [to_index(bound) for bound in bounds]
    start, stop, step = (0, numbers[0], 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    if isinstance(step, Dense):
        raise_if(step == 0, ValueError, "range() arg 3 must not be zero")
    elif step == 0:
        raise ValueError("range() arg 3 must not be zero")
    return _steps(start, step, larger(stop - start if _is_one(step) else -((start - stop) // step), 0))


def _is_one(step: Any) -> bool:
    return type(step) is int and step == 1


def make_enumerate(iterable: Any, start: Any = 0) -> Any:
    if not (has_unknown_length(iterable) or isinstance(start, Dense)):
        return enumerate(_iterable(iterable), start)
    inner, first = by_position(iterable), to_index(start)
    return Indexed(inner.length, lambda position: (first + position, inner.item(position)), True)


def make_zip(*iterables: Any, strict: bool = False) -> Any:
    if not any(map(has_unknown_length, iterables)):
        return zip(*map(iterable, iterables), strict=strict)
    inners = [by_position(items) for items in iterables]
    lengths = [length for inner in inners if (length := inner.length()) is not None]
    for length in lengths[1:] if strict else ():
        raise_if(length != lengths[0], ValueError, "zip() arguments differ in length")
    shortest = functools.reduce(smaller, lengths)
    return Indexed(lambda: shortest, lambda position: tuple(inner.item(position) for inner in inners), True)


def make_reversed(items: Any) -> Any:
    if (method := attributes.special_method(items, "__reversed__")) is not None:
        return method()
    if not has_unknown_length(items):
        is_own_sequence = isinstance(items, Dense) or attributes.special_method(items, "__getitem__") is not None
        return reversed(list(iterable(items)) if is_own_sequence else items)
    inner = by_position(items)
    length = inner.length()
    return Indexed(lambda: length, lambda position: inner.item(length - 1 - position), True)


def make_map(function: Callable[..., Any], *iterables: Any) -> Any:
    if not any(map(has_unknown_length, iterables)):
        return builtins.map(function, *map(iterable, iterables))
    rows = make_zip(*iterables)
    return Indexed(rows.length, lambda position: function(*rows.item(position)), True)


def iterable(items: Any) -> Any:
    """The items for Python itself to go over."""
    trace = active.trace
    if trace is None:
        return items
    items = load(items)
    if has_runs(items):
        Run.refuse()
    if isinstance(items, Dense):
        return list(items)
    if (method := attributes.special_method(items, "__iter__")) is not None:
        items = method()
    elif not hasattr(type(items), "__iter__") and (method := attributes.special_method(items, "__getitem__")):
        return _until(IndexError, builtins.map(method, itertools.count()).__next__)
    if (method := attributes.special_method(items, "__next__")) is not None:
        return _until(StopIteration, method)
    if hasattr(type(items), "__next__"):
        trace.will_change(items)
        if id(items) in trace.spent:
            _use_up(items)
    return items


_iterable = iterable


def _until(end: type[Exception], step: Callable[[], Any]) -> Iterator[Any]:
    while True:
        try:
            item = step()
        except end:
            return
        yield item


def splice(items: Any) -> Any:
    """The items to put into a list or a tuple, where a `Run` may stand for some."""
    if active.trace is None or has_runs(items):
        return items
    return collect(items, lambda item: [item]) if has_unknown_length(items) else iterable(items)


def collect(items: Any, part_for: Callable[[Any], list[Any]]) -> list[Any]:
    """The lists that ``part_for`` gives for the items, joined."""
    collected: list[Any] = []
    loops.for_loop(items, lambda item: collected.extend(part_for(item)))
    return collected


def only(items: list[Any]) -> Any:
    return items[0]

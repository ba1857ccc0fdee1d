"""``while`` and ``for``. A loop runs in Python until its condition is a tensor, and from there on in the graph."""

from __future__ import annotations

import functools
import gc
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sampan import _core
from sampan._core import MISSING, Tensor
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import branches, forms, iteration, regions
from sampan.jit.dy2static.converters.placeholders import UNSET, Conflict, Run, has_runs, load, negate
from sampan.jit.dy2static.converters.state import State
from sampan.jit.dy2static.converters.trace import Trace, active, current, refuse
from sampan.jit.guards import cell_value

# A loop over Python objects that a tensor may end has a branch in the graph for each pass.
MOST_UNROLLED = 1024
_MOST_TRACES = 32


class Until(NamedTuple):
    """What a ``for`` with a ``break`` or a ``return`` goes over."""

    items: Any
    has_ended: Callable[[], Any]


class Generator:
    """``(element(item) for item in items if all the conditions hold)``, with its parts apart."""

    def __init__(self, items: Any, element: Callable[[Any], Any], *conditions: Callable[[Any], Any]) -> None:
        self.items, self.element, self.conditions = items, element, conditions

    def __iter__(self) -> Iterator[Any]:
        return (self.element(item) for item in self.items if all(holds(item) for holds in self.conditions))

    def feed(self, body: Callable[[Any], Any], item: Any, passed: int = 0) -> None:
        if passed == len(self.conditions):
            body(self.element(item))
        else:
            branches.if_else(self.conditions[passed](item), lambda: self.feed(body, item, passed + 1))


def while_loop(test: Callable[[], Any], body: Callable[[], Any]) -> None:
    """``while test(): body()``."""
    while not isinstance(condition := branches.truth(test()), Tensor):
        if not condition:
            return
        body()
    _trace_loop(current(), condition, _advancing(test, body))


def _advancing(test: Callable[[], Any], body: Callable[[], Any]) -> Callable[[], Any]:
    def advance() -> Any:
        body()
        return branches.truth(test())

    return advance


def for_loop(items: Any, body: Callable[[Any], Any]) -> None:
    """``for item in items: body(item)``."""
    items, has_ended = items if type(items) is Until else (items, None)
    items = load(items)
    if type(items) is Generator:
        items, body = items.items, functools.partial(Generator(None, items.element, *items.conditions).feed, body)
    if active.trace is not None and (indexed := iteration.as_indexed(items, may_end_early=has_ended is not None)):
        _count_through(active.trace, indexed, body, has_ended)
    else:
        _unroll(iteration.iterable(items), body, has_ended)


def _unroll(items: Any, body: Callable[[Any], Any], has_ended: Callable[[], Any] | None) -> None:
    ended, guarded_passes, iterator = False, 0, iter(items)
    trace = active.trace
    walked = [x for x in _sources(iterator) if isinstance(x, list) and not trace.guards.is_outside(x)] if trace else []
    for passes, item in enumerate(iterator, 1):
        if type(item) is Run:
            item.refuse()
        if ended is False:
            body(item)
        else:
            guarded_passes += 1
            if guarded_passes > MOST_UNROLLED:
                refuse(f"a tensor may end this loop over more than {MOST_UNROLLED} objects.", "Loop over a range.")
            branches.if_else(negate(ended), lambda item=item: body(item))  # type: ignore[misc]
        if has_ended is not None and (ended := has_ended()) is True:
            return
        if any(map(has_runs, walked)):  # the body has changed a list that is being read, as a queue of work
            if type(items) is not list:
                refuse("this loop changes the length of a list that it reads, in some runs.", "Loop over a copy.")
            _count_through(current(), iteration.by_position(items), body, has_ended, passes)
            return
        if ended is not False and guarded_passes == 0:
            _read_ahead(iterator)


def _sources(source: object) -> Iterator[Any]:
    """An iterator and all that it reads from, as ``enumerate`` does from another iterator, and that from a list."""
    yield source
    if isinstance(source, tuple):
        inner = [part for part in source if _is_iterator(part)]
    else:
        inner = gc.get_referents(source) if _is_iterator(source) and type(source) is not types.GeneratorType else []
    for part in inner:
        yield from _sources(part)


def _is_iterator(value: object) -> bool:
    return hasattr(type(value), "__next__")


def _read_ahead(iterator: object) -> None:
    """The trace is about to read more of it than some runs do."""
    for source in _sources(iterator):
        if isinstance(source, (types.GeneratorType, types.FunctionType, functools.partial, map, filter)):
            refuse("a tensor may end this loop over a generator.", "Make a list of the generator first.")
        if _is_iterator(source):
            current().spent[id(source)] = source


def _count_through(
    trace: Trace,
    items: iteration.Indexed,
    body: Callable[[Any], Any],
    has_ended: Callable[[], Any] | None,
    position: Any = 0,
) -> None:
    def goes_on() -> Any:
        length = items.length()
        is_inside, ended = length is None or position < length, has_ended is not None and has_ended()
        if is_inside is False or ended is True:
            return False
        return is_inside if ended is False else negate(ended) if is_inside is True else is_inside & negate(ended)

    def step() -> None:
        nonlocal position
        if isinstance(position, Dense):
            trace.counters[id(position)] = position
        body(items.item(position))
        position = position + 1

    while not isinstance(condition := goes_on(), Dense):
        if not condition:
            return
        step()
    length = items.length()
    if not isinstance(length, int) or length - position > MOST_UNROLLED:
        _trace_loop(trace, condition, _advancing(goes_on, step))
        return
    # The body may need its index as a Python int, as to pick a layer. Then each pass is traced on its own.
    could_unroll, trace.can_unroll, failure = trace.can_unroll, True, trace.failure
    try:
        _trace_loop(trace, condition, _advancing(goes_on, step))
        return
    except Exception:
        trace.failure = failure
    finally:
        trace.can_unroll = could_unroll
    for index in range(position, length):
        branches.if_else(negate(has_ended is not None and has_ended()), lambda i=index: body(items.item(i)))  # type: ignore[misc]


class _Widened(Exception):
    """A pass has changed more, or in more ways, than the loop was carrying."""


def _needs_first_pass(form: forms.Form) -> bool:
    """Whether the value on entry is of another kind than later ones, as a state that starts as None."""
    if isinstance(form, forms.Optional) and form.otherwise is None:
        return True
    return isinstance(form, forms.Clash) or any(map(_needs_first_pass, form.inner_forms()))


def _trace_loop(trace: Trace, condition: Any, advance: Callable[[], Any], may_peel: bool = True) -> None:
    """Trace passes until the forms of what they change take both the state on entry and that after a pass."""
    state = State(trace, advance)
    # Variables whose container has no other holder as any pass starts. A pass may both change and replace it.
    owners = {
        place: cell
        for place, cell in enumerate(state.places)
        if isinstance(cell, types.CellType) and trace.copies.is_only_holder(cell, state.references_to(cell_value(cell)))
    }
    entry = state.read()
    carried: dict[int, forms.Form] = {}

    def one_pass(tensors: list[Tensor]) -> list[Any]:
        state.write(regions.build(state, carried, iter(tensors), entry, state.names))
        for place in owners.keys() & carried.keys():
            trace.copies.unlink(cell_value(owners[place]))
        again = regions.run_block(trace, advance)
        if again is regions.RAISES:
            return [False, *regions.lay_out(state, carried, [UNSET] * len(entry), state.names).values]
        for place in owners.keys() & carried.keys():  # any other that this pass has assigned is carried by the next
            if not trace.copies.is_only_holder(owners[place]):
                del owners[place]
                raise _Widened
        after, earlier = state.read(), dict(carried)
        for place in sorted(state.changes(entry, after) | set(carried)):
            carried[place] = forms.settle(carried.get(place) or forms.Same(entry[place]), after[place], state)
        if any(form is not earlier.get(place) for place, form in carried.items()):
            raise _Widened
        return [again, *regions.lay_out(state, carried, after, state.names).values]

    def peeled() -> None:
        if (again := advance()) is not False:
            _trace_loop(trace, again, advance, may_peel=False)

    for _ in range(_MOST_TRACES):
        row = regions.lay_out(state, carried, entry, state.names)
        try:
            results = _core.while_loop(condition, row.values, one_pass, row.names)
        except _Widened:
            results = None
        finally:
            state.write(entry)
        if results is not None:
            state.write(regions.build(state, carried, iter(results), entry, state.names))
            return
        carried.update({place: forms.settle(form, entry[place], state) for place, form in carried.items()})
        is_set = [place for place in carried if entry[place] is not MISSING and type(entry[place]) is not Conflict]
        if may_peel and any(_needs_first_pass(carried[place]) for place in is_set):
            branches.if_else(condition, peeled)
            return
    refuse("this loop on a tensor changes its variables in a new way in every pass.", "Keep their structure fixed.")

"""Lists and tuples whose length depends on a tensor, or that a tensor indexes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.effects import raise_if
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import branches, forms, iteration
from sampan.jit.dy2static.converters.placeholders import UNSET, Run, has_runs, load
from sampan.jit.dy2static.converters.state import State
from sampan.jit.dy2static.converters.trace import current, refuse


def length(sequence: Sequence[Any]) -> Any:
    runs = [item for item in sequence if type(item) is Run]
    return sum((_ops.list_length(run.items) for run in runs), len(sequence) - len(runs))


def _holding(items: Tensor, *sources: Any) -> Tensor:
    """Eagerly a list holds the very tensors that were put in it, and shows what is written to them later."""
    for source in sources:
        if isinstance(source, Dense):
            _core.may_alias(items, source)
    return items


def _appended(items: Tensor, item: Any) -> Tensor:
    return _ops.list_write(items, _ops.list_length(items), item)


def _empty(element: forms.Leaf) -> Tensor:
    """A list that has had an element, and so has a type."""
    return _ops.list_shorten(_ops.list_write(_ops.list_new(element.dtype), 0, element.convert(UNSET)))


def _extended(items: Tensor, source: Tensor, positions: iteration.Indexed, element: forms.Leaf) -> Tensor:
    def one_pass(values: list[Tensor]) -> list[Any]:
        item = element.convert(_ops.list_read(source, positions.item(values[0])))
        return [values[0] + 1 < count, values[0] + 1, _appended(values[1], item)]

    count = positions.length()
    return _core.while_loop(count > 0, [0, items], one_pass, [])[1]


def _common_element(sequence: Sequence[Any]) -> forms.Leaf | None:
    element = forms.element_form(forms.Same(UNSET), sequence, State(current()))
    if any(_core.is_lost(item.items) for item in sequence if type(item) is Run):
        load(element.build(iter(()), State(current()), "this list"))
    return element if isinstance(element, forms.Leaf) else None


def _refuse_elements() -> NoReturn:
    refuse("a graph can only hold a list of tensors of one dtype and rank, or of numbers.", "Keep one for each kind.")


def to_graph(sequence: Sequence[Any], element: forms.Leaf | None = None) -> Tensor:
    """The sequence as one value of the graph."""
    element = element or _common_element(sequence) or _refuse_elements()
    items = None
    for item in sequence:
        if type(item) is not Run:
            items = _appended(_ops.list_new(element.dtype) if items is None else items, element.convert(item))
        elif items is None and (item.items.dtype, item.items._is_weak) == (element.dtype, element.is_weak):
            items = item.items
        else:
            positions = iteration.make_range(_ops.list_length(item.items))
            items = _extended(_empty(element) if items is None else items, item.items, positions, element)
    sources = [item.items if type(item) is Run else item for item in sequence]
    return _empty(element) if items is None else _holding(items, *sources)


def _fixed_place(sequence: Sequence[Any], index: Any) -> bool:
    """Whether the index reaches its element from one end without passing a run."""
    if isinstance(index, Dense) or not -len(sequence) <= index < len(sequence):
        return False
    return not has_runs(sequence[index:] if index < 0 else sequence[: index + 1])


def _checked(sequence: Sequence[Any], index: Any, message: str) -> Any:
    """The index counted from the front."""
    count = length(sequence)
    index = index + count * (index < 0)
    raise_if((index < 0) | (index >= count), IndexError, message)
    current().may_fail_alone |= bool(current().handlers)
    return index


def read(sequence: Sequence[Any], key: Any) -> Any:
    if isinstance(key, slice):
        return _sliced(sequence, key)
    index = iteration.to_index(key)
    if _fixed_place(sequence, index):
        return sequence[index]
    index = _checked(sequence, index, f"{'list' if isinstance(sequence, list) else 'tuple'} index out of range")
    element = _common_element(sequence)
    if has_runs(sequence) or (element is not None and not element.is_mixed):
        items = to_graph(sequence, element)
        item = _holding(_ops.list_read(items, index), items)
        current().merged[id(item)] = item
        return item
    if current().can_unroll or not sequence:
        refuse("a tensor indexes a list of Python objects.", "Use a Python int.")
    return branches.switch(index, sequence, lambda option: option)


def _sliced(sequence: Sequence[Any], key: slice) -> Any:
    step = 1 if key.step is None else iteration.to_index(key.step)
    if isinstance(step, Dense):
        refuse("the step of this slice of a list is a tensor.", "Loop over a range instead.")
    if key.start is None and key.stop is None and step == 1:
        return sequence[:]
    count = length(sequence)
    low, high = (0, count) if step > 0 else (-1, count - 1)

    def bound(given: Any, default: Any) -> Any:
        if given is None:
            return default
        index = iteration.to_index(given)
        return iteration.smaller(iteration.larger(index + count * (index < 0), low), high)

    start, stop = (low, high) if step > 0 else (high, low)
    positions = iteration.make_range(bound(key.start, start), bound(key.stop, stop), step)
    source = to_graph(sequence)
    element = forms.Leaf.of(source)
    run = Run(_holding(_extended(_empty(element), source, positions, element), source))
    return [run] if isinstance(sequence, list) else (run,)


def write(target: list[Any], key: Any, value: Any) -> None:
    if isinstance(key, slice):
        if not (key.start is None and key.stop is None and key.step is None):
            Run.refuse()
        target[:] = iteration.splice(value)
    elif _fixed_place(target, index := iteration.to_index(key)):
        target[index] = value
    else:
        index = _checked(target, index, "list assignment index out of range")
        element = _common_element([*target, value]) or _refuse_elements()
        items = to_graph(target, element)
        target[:] = [Run(_holding(_ops.list_write(items, index, element.convert(value)), items, value))]


def pop(target: list[Any], key: Any = -1) -> Any:
    index = iteration.to_index(key)
    if _fixed_place(target, index):
        return target.pop(index)
    is_last = type(index) is int and index == -1
    index = _checked(target, index, "pop from empty list" if is_last else "pop index out of range")
    items = to_graph(target)
    item = _holding(_ops.list_read(items, index), items)
    whole = [Run(items)]
    if is_last:
        target[:] = [Run(_holding(_ops.list_shorten(items), items))]
    else:
        target[:] = _sliced(whole, slice(None, index)) + _sliced(whole, slice(index + 1, None))
    return item


def insert(target: list[Any], key: Any, value: Any) -> None:
    index = iteration.to_index(key)
    if type(index) is int and index == 0:
        target.insert(0, value)
    else:
        target[:] = [*_sliced(target, slice(None, index)), value, *_sliced(target, slice(index, None))]


def reverse(target: list[Any]) -> None:
    target[:] = _sliced(target, slice(None, None, -1))


def join(sequence: Sequence[Any], axis: int, stack: bool) -> Tensor:
    items = to_graph(sequence)
    return _ops.list_join(items, items, axis, stack)

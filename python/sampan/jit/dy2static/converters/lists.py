"""Lists and tuples whose length depends on a tensor, or that a tensor indexes.

A graph's list holds tensors of one type, or numbers. A list of records, such as pairs, is one such list for each field.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.effects import raise_if
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import branches, forms, iteration, operators
from sampan.jit.dy2static.converters.placeholders import UNSET, Run, has_runs, load
from sampan.jit.dy2static.converters.state import State
from sampan.jit.dy2static.converters.trace import Unreachable, current, refuse


def length(sequence: Sequence[Any]) -> Any:
    runs = [item for item in sequence if type(item) is Run]
    return sum((_ops.list_length(run.columns[0]) for run in runs), len(sequence) - len(runs))


def holding(column: Tensor, *sources: Any) -> Tensor:
    """Eagerly a list holds the very tensors that were put in it, and shows what is written to them later."""
    for source in sources:
        if isinstance(source, Dense):
            _core.may_alias(column, source)
    return column


def _fields(element: forms.Form, item: Any) -> list[Any]:
    row = forms.Row(State(current()))
    element.lay_out(item, row, "")
    return row.values


def _appended(column: Tensor, value: Any) -> Tensor:
    return _ops.list_write(column, _ops.list_length(column), value)


def _empty(field: forms.Leaf) -> Tensor:
    """A list that has had an element, and so has a type."""
    return _ops.list_shorten(_ops.list_write(_ops.list_new(field.dtype), 0, field.convert(UNSET)))


def _extended(column: Tensor, source: Tensor, positions: iteration.Indexed, field: forms.Leaf) -> Tensor:
    def one_pass(values: list[Tensor]) -> list[Any]:
        value = field.convert(_ops.list_read(source, positions.item(values[0])))
        return [values[0] + 1 < count, values[0] + 1, _appended(values[1], value)]

    count = positions.length()
    return holding(_core.while_loop(count > 0, [0, column], one_pass, [])[1], source)


def _joined_column(parts: Sequence[Any], field: forms.Leaf) -> Tensor:
    """``parts`` are single values, and lists of them."""
    column = None
    for part in parts:
        if not (isinstance(part, Dense) and part._is_list):
            column = _appended(_ops.list_new(field.dtype) if column is None else column, part)
        elif column is None and (part.dtype, part._is_weak) == (field.dtype, field.is_weak):
            column = part
        else:
            positions = iteration.make_range(_ops.list_length(part))
            column = _extended(_empty(field) if column is None else column, part, positions, field)
    return _empty(field) if column is None else holding(column, *parts)


def _element_of(sequence: Sequence[Any]) -> forms.Form:
    return forms.element_form(forms.Same(UNSET), sequence, State(current()))


def _columns(run: Run, element: forms.Form) -> list[Tensor]:
    """Those of a run, for elements of a wider form, as when lists of two have come to have any length."""
    forms.link_records(run, element)
    if forms.have_same_columns(run.element, element):
        return run.columns

    def one_pass(values: list[Tensor]) -> list[Any]:
        position, *columns = values
        return [position + 1 < count, position + 1, *map(_appended, columns, _fields(element, _item_at(run, position)))]

    count = length([run])
    _, *columns = _core.while_loop(count > 0, [0, *map(_empty, forms.leaves_of(element))], one_pass, [])
    return [holding(column, *run.columns) for column in columns]


def to_run(sequence: Sequence[Any], element: forms.Form | None = None) -> Run:
    """The whole sequence as values of the graph."""
    element = element or _element_of(sequence)
    if isinstance(element, forms.Clash):
        load(element.build(iter(()), State(current()), "this list"))
    rows = [_columns(item, element) if type(item) is Run else _fields(element, item) for item in sequence]
    fields = forms.leaves_of(element)
    return forms.run_of([_joined_column([row[i] for row in rows], field) for i, field in enumerate(fields)], element)


def _item_at(run: Run, index: Any) -> Any:
    values = [holding(_ops.list_read(column, index), column) for column in run.columns]
    return run.element.build(iter(values), State(current()), "this element")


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
    return index


def read(sequence: Sequence[Any], key: Any) -> Any:
    if isinstance(key, slice):
        return _sliced(sequence, key)
    index = iteration.to_index(key)
    if _fixed_place(sequence, index):
        return sequence[index]
    index = _checked(sequence, index, f"{'list' if isinstance(sequence, list) else 'tuple'} index out of range")
    if not sequence:
        raise Unreachable
    if has_runs(sequence) or (isinstance(element := _element_of(sequence), forms.Leaf) and not element.is_mixed):
        return _item_at(to_run(sequence), index)
    if current().can_unroll:
        refuse("a tensor indexes a list of Python objects.", "Use a Python int.")
    return branches.switch(index, sequence, lambda option: option)


def _sliced(sequence: Sequence[Any], key: slice) -> Any:
    step = 1 if key.step is None else iteration.to_index(key.step)
    if isinstance(step, Dense):
        refuse("the step of this slice of a list is a tensor.", "Loop over a range instead.")
    if not sequence or (key.start is None and key.stop is None and step == 1):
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
    whole = to_run(sequence)
    pairs = zip(whole.columns, forms.leaves_of(whole.element), strict=True)
    run = forms.run_of([_extended(_empty(field), column, positions, field) for column, field in pairs], whole.element)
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
        run = to_run(target, _element_of([*target, value]))
        pairs = zip(run.columns, _fields(run.element, value), strict=True)
        columns = [holding(_ops.list_write(column, index, field), column, field) for column, field in pairs]
        target[:] = [forms.run_of(columns, run.element)]


def pop(target: list[Any], key: Any = -1) -> Any:
    index = iteration.to_index(key)
    if _fixed_place(target, index):
        return target.pop(index)
    is_last = type(index) is int and index == -1
    index = _checked(target, index, "pop from empty list" if is_last else "pop index out of range")
    if not target:
        raise Unreachable
    run = to_run(target)
    if is_last:
        target[:] = [forms.run_of([holding(_ops.list_shorten(c), c) for c in run.columns], run.element)]
    else:
        target[:] = _sliced([run], slice(None, index)) + _sliced([run], slice(index + 1, None))
    return _item_at(run, index)


def delete(target: list[Any], key: Any) -> None:
    if not isinstance(key, slice):
        pop(target, key)
    elif key.step is None and key.start is None:
        target[:] = [] if key.stop is None else _sliced(target, slice(key.stop, None))
    elif key.step is None and key.stop is None:
        target[:] = _sliced(target, slice(None, key.start))
    else:
        Run.refuse()


def insert(target: list[Any], key: Any, value: Any) -> None:
    index = iteration.to_index(key)
    if type(index) is int and index == 0:
        target.insert(0, value)
    else:
        target[:] = [*_sliced(target, slice(None, index)), value, *_sliced(target, slice(index, None))]


def reverse(target: list[Any]) -> None:
    target[:] = _sliced(target, slice(None, None, -1))


def count_of(sequence: Sequence[Any], value: Any) -> Any:
    return length(_positions_of(sequence, value))


def index_of(sequence: Sequence[Any], value: Any) -> Any:
    positions = _positions_of(sequence, value)
    raise_if(length(positions) == 0, ValueError, "the value is not in the list")
    return read(positions, 0)


def _positions_of(sequence: Sequence[Any], value: Any) -> list[Any]:
    def part_for(pair: tuple[Any, Any]) -> Any:
        return branches.choose(operators.equals(pair[1], value), lambda: [pair[0]], list)

    return iteration.collect(iteration.make_enumerate(sequence), part_for)


def join(sequence: Sequence[Any], axis: int, stack: bool) -> Tensor:
    run = to_run(sequence)
    if not isinstance(run.element, forms.Leaf):
        Run.refuse()
    return _ops.list_join(run.columns[0], run.columns[0], axis, stack)

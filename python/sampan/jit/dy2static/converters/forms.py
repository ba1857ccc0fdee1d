"""Merging the Python values that a place has on different paths into one value that a graph can choose.

A form is the most specific pattern that all those values fit. It lays each of them out as the same row of tensors,
and builds a value again from such a row. Forms only ever get more general, so finding one ends.
"""

from __future__ import annotations

import dataclasses
import enum
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import MISSING, Tensor
from sampan.framework import dtype as dtypes
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import lists, ragged
from sampan.jit.dy2static.converters.placeholders import (
    UNSET,
    Conflict,
    OneOf,
    Partial,
    Placeholder,
    Run,
    describe,
    has_runs,
    to_number,
)
from sampan.jit.dy2static.converters.state import State
from sampan.jit.dy2static.converters.trace import current
from sampan.jit.guards import IMMUTABLE
from sampan.jit.structure import Outline, is_mutable, parts_as, put_together, take_apart

_ALIKE = "Give it the same structure, dtype and rank on every path."
_WEAK_DTYPES = (dtypes.bool_, dtypes.int64, dtypes.float64, dtypes.complex128)


def is_number(value: object) -> bool:
    """Whether a weak scalar can stand for it. None can for a member of an ``IntEnum``, which has a name too."""
    return isinstance(value, (int, float, np.bool_, np.integer, np.floating)) and not isinstance(value, enum.Enum)


def kind_of(dtype: dtypes.DType) -> int:
    """0 to 3 for bool, integer, floating and complex."""
    return 3 if dtypes.is_complex(dtype) else 2 if dtypes.is_floating(dtype) else int(dtypes.is_integer(dtype))


@dataclasses.dataclass
class Row:
    """The tensors that values were laid out as, with a name for each."""

    state: State
    values: list[Any] = dataclasses.field(default_factory=list)
    names: list[str] = dataclasses.field(default_factory=list)

    def add(self, value: Any, name: str) -> None:
        self.values.append(value)
        self.names.append(name)


class Form:
    """Each method that takes a value also takes `UNSET`, for a path on which it is never read."""

    def widen(self, value: Any, state: State) -> Form:
        """This very form if the value fits it."""
        if type(value) is Conflict:
            return Clash(value.reason, is_whole=True)
        if value is MISSING or value is None or type(value) is Partial:
            return Optional(value.otherwise if type(value) is Partial else value, self).widen(value, state)
        return self._widen(value, state)

    def _widen(self, value: Any, state: State) -> Form:
        raise NotImplementedError

    def lay_out(self, value: Any, row: Row, name: str) -> None:
        """Add the value's tensors to the row."""

    def build(self, tensors: Iterator[Tensor], state: State, name: str) -> Any:
        raise NotImplementedError

    def example(self, parts: Iterator[Any]) -> Any:
        """For the form of a list's elements: one with these in the place of its tensors."""
        return next(parts)

    def inner_forms(self) -> list[Form]:
        return []


def settle(form: Form, value: Any, state: State) -> Form:
    while (wider := form.widen(value, state)) is not form:
        form = wider
    return form


def _inner_name(name: str, outline: Outline, position: int) -> str:
    return f"{name[:-1]}{outline.label(position)}`" if name.endswith("`") else name + outline.label(position)


def _clash(first: str, second: Any) -> Clash:
    return Clash(f"is {first} on one path and {describe(second)} on another, which a tensor chooses between. " + _ALIKE)


@dataclasses.dataclass(eq=False)
class Clash(Form):
    reason: str
    is_whole: bool = False  # the reason names its subject

    def widen(self, value: Any, state: State) -> Form:
        return self

    def build(self, tensors: Iterator[Tensor], state: State, name: str) -> Any:
        return Conflict(self.reason if self.is_whole else f"{name} {self.reason}")


_LOST = Clash("shares memory, in some runs only, with a tensor that was written since. Write to a clone().")


@dataclasses.dataclass(eq=False)
class Same(Form):
    value: Any

    def widen(self, value: Any, state: State) -> Form:
        own = self.value
        if _core.is_same_value(own, value):
            return self
        if own is UNSET:
            return Same(value).widen(UNSET, state)
        if value is UNSET:
            # What was made on one path is not there on the other, so that one needs tensors to stand in.
            is_new = isinstance(own, (Dense, Placeholder)) or not (state.existed(own) or take_apart(own) is None)
            return self._opened(state).widen(UNSET, state) if is_new else self
        if own is MISSING or (own is None and value is not MISSING and type(value) is not Partial):
            return Optional(own, Same(UNSET)).widen(value, state)
        if own is None and type(value) is Partial:
            return Optional(value.otherwise, self if value.otherwise is MISSING else Same(UNSET)).widen(value, state)
        if is_number(own):
            is_absent_case = type(value) is Partial and _core.is_same_value(value.otherwise, own)
            if is_absent_case or (isinstance(value, Dense) and not Leaf.of(value).takes(Leaf.of(own))):
                return Optional(own, Same(UNSET)).widen(value, state)
        if not isinstance(own, Placeholder) and (value is MISSING or value is None or type(value) is Partial):
            return super().widen(value, state)
        return self._opened(state).widen(value, state)

    def _opened(self, state: State) -> Form:
        own = self.value
        if isinstance(own, Dense) or is_number(own):
            return Leaf.of(own).widen(own, state)
        if type(own) is Conflict:
            return Clash(own.reason, is_whole=True)
        if type(own) is Partial:
            return Optional(own.otherwise, Same(own.value))
        if type(own) is OneOf:
            return Choice(tuple(own.options))
        if has_runs(own):
            return Items(type(own), Same(UNSET)).widen(own, state)
        is_object = state.trace.guards.is_outside(own) and not isinstance(own, (list, tuple, dict))
        if isinstance(own, Placeholder) or is_object or (parts := take_apart(own)) is None:
            return Choice(()).widen(own, state)
        return Compound(parts[0], [Same(value) for value in parts[1]], describe(own))

    def build(self, tensors: Iterator[Tensor], state: State, name: str) -> Any:
        return self.value


@dataclasses.dataclass(frozen=True)
class Leaf(Form):
    """A tensor or a number."""

    dtype: dtypes.DType
    sizes: tuple[int, ...]
    is_weak: bool
    is_mixed: bool = False  # its Python type differs from path to path

    @staticmethod
    def of(value: Any) -> Leaf:
        if type(value) is Leaf:  # in the sample of a packed list
            return value
        if isinstance(value, Dense):
            return Leaf(value.dtype, tuple(_core.known_sizes(value)), value._is_weak)
        kind = 0 if isinstance(value, (bool, np.bool_)) else 1 if isinstance(value, (int, np.integer)) else 2
        return Leaf(_WEAK_DTYPES[kind], (), True)

    def takes(self, number: Leaf) -> bool:
        """Whether a number can become such a value, and stay what it was."""
        fits = kind_of(number.dtype) <= kind_of(self.dtype) and all(size == 1 for size in self.sizes)
        return number.is_weak and (fits or self.is_weak)

    def _widen(self, value: Any, state: State) -> Form:
        if value is UNSET:
            return self
        if not (isinstance(value, (Dense, Leaf)) or is_number(value)):
            return _clash(self._describe(), value)
        if isinstance(value, Dense) and _core.is_lost(value):
            return _LOST
        other = Leaf.of(value)
        is_mixed = self.is_mixed or id(value) in state.trace.widened
        if (self.dtype, len(self.sizes), self.is_weak) == (other.dtype, len(other.sizes), other.is_weak):
            sizes = tuple(a if a == b else -1 for a, b in zip(self.sizes, other.sizes, strict=True))
            joined = dataclasses.replace(self, sizes=sizes, is_mixed=is_mixed)
        elif self.takes(other) or other.takes(self):
            wider = max(self, other, key=lambda leaf: (not leaf.is_weak, kind_of(leaf.dtype)))
            joined = dataclasses.replace(wider, is_mixed=True)
        elif is_number(value):
            return Optional(value, self)
        else:
            return _clash(self._describe(), value)
        return self if joined == self else joined

    def _describe(self) -> str:
        return "a number" if self.is_weak else f"{dtypes.dtype_name(self.dtype)}{list(self.sizes)}"

    def convert(self, value: Any) -> Any:
        """A number as a value of this type. `UNSET` becomes a zero."""
        value = False if value is UNSET else value.item() if isinstance(value, np.generic) else value
        if isinstance(value, Dense) and not value._is_weak:
            return value
        if not self.is_weak:
            return _ops.full([1 if size < 0 else size for size in self.sizes], value, self.dtype)
        if isinstance(value, Dense):
            return to_number(value, self.dtype)
        return (bool, int, float, complex)[kind_of(self.dtype)](value)

    def lay_out(self, value: Any, row: Row, name: str) -> None:
        row.add(self.convert(value), name)

    def build(self, tensors: Iterator[Tensor], state: State, name: str) -> Any:
        tensor = next(tensors)
        if not tensor._is_traced:
            return tensor.item() if tensor._is_weak else tensor
        state.trace.merged[id(tensor)] = tensor
        if self.is_mixed:
            state.trace.widened[id(tensor)] = tensor
        return tensor


@dataclasses.dataclass(eq=False)
class Optional(Form):
    """A value of the inner form, or else None, no value, or a number that the inner form cannot take."""

    otherwise: Any
    inner: Form

    def _split(self, value: Any) -> tuple[Any, Any]:
        """Whether the value is of the inner form, and then that value."""
        if type(value) is Partial and _core.is_same_value(value.otherwise, self.otherwise):
            return value.present, value.value
        return (False, UNSET) if value is UNSET or _core.is_same_value(value, self.otherwise) else (True, value)

    def widen(self, value: Any, state: State) -> Form:
        inner = self.inner.widen(self._split(value)[1], state)
        if isinstance(inner, Clash) or inner is self.inner:
            return self if inner is self.inner else inner
        if isinstance(inner, Optional) and self.otherwise is not MISSING:
            return _clash(describe(self.otherwise), inner.otherwise)
        return Optional(self.otherwise, inner)

    def lay_out(self, value: Any, row: Row, name: str) -> None:
        present, value = self._split(value)
        row.add(present, name)
        # Arithmetic can then use the tensor in the number's place.
        is_filled = present is False and is_number(self.otherwise) and isinstance(self.inner, Leaf)
        self.inner.lay_out(self.otherwise if is_filled else value, row, name)

    def build(self, tensors: Iterator[Tensor], state: State, name: str) -> Any:
        present, value = next(tensors), self.inner.build(tensors, state, name)
        if not present._is_traced:
            return value if present.item() else self.otherwise
        return Partial(value, present, self.otherwise, name)

    def inner_forms(self) -> list[Form]:
        return [self.inner]


@dataclasses.dataclass(eq=False)
class Choice(Form):
    """One of some constants, or of objects that were there before."""

    options: tuple[Any, ...]

    def _position(self, value: Any) -> int:
        return next((i for i, option in enumerate(self.options) if _core.is_same_value(option, value)), -1)

    def _widen(self, value: Any, state: State) -> Form:
        values = () if value is UNSET else value.options if type(value) is OneOf else (value,)
        if type(value) is slice and (parts := take_apart(value)) is not None:  # a tensor is among its bounds
            form: Form = Compound(parts[0], [Same(bound) for bound in parts[1]], describe(value))
            for option in (*self.options, value):
                form = form.widen(option, state)
            return form
        added = tuple(option for option in values if self._position(option) < 0)
        for option in added:
            is_lasting = isinstance(option, IMMUTABLE) or state.existed(
                option.__self__ if inspect.ismethod(option) else option
            )
            if isinstance(option, (Dense, Placeholder, list, tuple, dict)) or is_number(option) or not is_lasting:
                return _clash(describe(self.options[0]) if self.options else "one object", option)
        return Choice(self.options + added) if added else self

    def lay_out(self, value: Any, row: Row, name: str) -> None:
        if type(value) is OneOf:
            row.add(sum((value.index == i) * self._position(option) for i, option in enumerate(value.options)), name)
        else:
            row.add(max(self._position(value), 0), name)

    def build(self, tensors: Iterator[Tensor], state: State, name: str) -> Any:
        index = next(tensors)
        return OneOf(index, self.options) if index._is_traced else self.options[index.item()]


@dataclasses.dataclass(eq=False)
class Container(Form):
    """What is built is a copy of those that were laid out."""

    originals: set[int] = dataclasses.field(default_factory=set, kw_only=True)

    def _link(self, value: Any, state: State) -> Any:
        if value is not UNSET and not isinstance(value, (tuple, frozenset, slice)):
            self.originals = state.trace.copies.link(value, self.originals)
        return value


@dataclasses.dataclass(eq=False)
class Compound(Container):
    outline: Outline
    parts: list[Form]
    description: str

    def _values(self, value: Any) -> list[Any] | None:
        if value is UNSET:
            return [UNSET] * len(self.parts)
        return None if isinstance(value, Placeholder) or has_runs(value) else parts_as(self.outline, value)

    def _widen(self, value: Any, state: State) -> Form:
        values = self._values(value)
        if values is None:
            if self.outline.kind in (list, tuple) and type(value) is self.outline.kind:
                return Items(self.outline.kind, Same(UNSET)).widen(value, state)
            return _clash(self.description, value)
        parts = [form.widen(item, state) for form, item in zip(self.parts, values, strict=True)]
        if all(new is old for new, old in zip(parts, self.parts, strict=True)):
            return self
        if issubclass(self.outline.kind, (set, frozenset)):
            return _clash(self.description, value)
        return Compound(self.outline, parts, self.description)

    def lay_out(self, value: Any, row: Row, name: str) -> None:
        self._link(value, row.state)
        for position, (form, item) in enumerate(zip(self.parts, self._values(value) or (), strict=True)):
            form.lay_out(item, row, _inner_name(name, self.outline, position))

    def build(self, tensors: Iterator[Tensor], state: State, name: str) -> Any:
        values = [form.build(tensors, state, _inner_name(name, self.outline, i)) for i, form in enumerate(self.parts)]
        return self._link(put_together(self.outline, values), state)

    def example(self, parts: Iterator[Any]) -> Any:
        return put_together(self.outline, [form.example(parts) for form in self.parts])

    def inner_forms(self) -> list[Form]:
        return self.parts


@dataclasses.dataclass(eq=False)
class Items(Container):
    """A list or a tuple of any length."""

    kind: type
    element: Form

    def _widen(self, value: Any, state: State) -> Form:
        if value is UNSET:
            return self
        if type(value) is not self.kind:
            return _clash(f"a {self.kind.__name__}", value)
        element = element_form(self.element, value, state)
        if isinstance(element, Clash):
            return element
        return self if element is self.element else Items(self.kind, element)

    def lay_out(self, value: Any, row: Row, name: str) -> None:
        self._link(value, row.state)
        for column in lists.to_run(() if value is UNSET else value, self.element).columns:
            row.add(column, name)

    def build(self, tensors: Iterator[Tensor], state: State, name: str) -> Any:
        columns = [next(tensors) for _ in leaves_of(self.element)]  # none, until it has taken a list with an element
        return self._link(self.kind([run_of(columns, self.element)] if columns else []), state)


class Packed(Items):
    """Such a list as an element of another, where it has to be plain tensors."""

    def _widen(self, value: Any, state: State) -> Form:
        wider = super()._widen(value, state)
        return Packed(wider.kind, wider.element) if type(wider) is Items else wider

    def lay_out(self, value: Any, row: Row, name: str) -> None:
        self._link(value, row.state)
        for tensor in ragged.pack(lists.to_run(() if value is UNSET else value, self.element)):
            row.add(tensor, name)

    def build(self, tensors: Iterator[Tensor], state: State, name: str) -> Any:
        count, columns = next(tensors), []
        for field in leaves_of(self.element):
            columns += lists.to_run(ragged.unpack(count, next(tensors), next(tensors), field), field).columns
        return self._link(self.kind([run_of(columns, self.element)]), state)

    def example(self, parts: Iterator[Any]) -> Any:
        count, fields = next(parts), leaves_of(self.element)
        packed = [(next(parts), next(parts), field) for field in fields]
        if not isinstance(count, int):  # a sample, which is only asked for its form
            return self.kind([Run(fields, self.element)])  # type: ignore[arg-type]
        rows = zip(*(ragged.unpack(count, *column) for column in packed), strict=True)
        return self.kind(self.element.example(iter(row)) for row in rows)

    def inner_forms(self) -> list[Form]:
        return ragged.packed_fields(self.element)


def _with_lists_packed(form: Form) -> Form:
    if type(form) is Items:
        return Packed(form.kind, form.element) if leaves_of(form.element) else form
    if type(form) is Compound and (parts := list(map(_with_lists_packed, form.parts))) != form.parts:
        return Compound(form.outline, parts, form.description)
    return form


_UNEVEN = Clash(
    "has a length that depends on a tensor, so its elements must be alike: tensors of one dtype and rank, numbers, or "
    "lists, tuples, dicts or objects of those."
)


def _all_forms(form: Form) -> list[Form]:
    return [form, *(inner for part in form.inner_forms() for inner in _all_forms(part))]


def leaves_of(form: Form) -> list[Leaf]:
    return [inner for inner in _all_forms(form) if isinstance(inner, Leaf)]


def have_same_columns(first: Form, second: Form, is_packed: bool = False) -> bool:
    """Whether each column of a run of the one means the same for the other, once its numbers are converted."""
    if first is second:
        return True
    if isinstance(first, Leaf) and isinstance(second, Leaf):
        return not is_packed or (first.dtype, len(first.sizes)) == (second.dtype, len(second.sizes))
    if isinstance(first, Packed) and isinstance(second, Packed):
        return have_same_columns(first.element, second.element, True)
    if isinstance(first, Compound) and isinstance(second, Compound) and first.outline == second.outline:
        return all(have_same_columns(*pair, is_packed) for pair in zip(first.parts, second.parts, strict=True))
    return False


def link_records(run: Run, element: Form) -> Run:
    """A record that is put in a run or read from it is a copy, for as long as the run lives."""
    for form in _all_forms(element):
        if isinstance(form, Packed):
            link_records(run, form.element)
        can_change = is_mutable(form.outline) if isinstance(form, Compound) else getattr(form, "kind", None) is list
        if can_change and isinstance(form, Container):
            form.originals = current().copies.link(run, form.originals)
    return run


def run_of(columns: list[Tensor], element: Form) -> Run:
    return link_records(Run(columns, element), element)


def _record_form(item: Any, state: State) -> Form:
    if isinstance(item, (Dense, Leaf)) or is_number(item):
        return Leaf.of(item)
    if has_runs(item) and type(item) in (list, tuple):
        return Packed(type(item), Same(UNSET)).widen(item, state)
    is_object = isinstance(item, Placeholder) or (state.trace.guards.is_outside(item) and not isinstance(item, tuple))
    if is_object or (parts := take_apart(item)) is None:
        return _UNEVEN
    return Compound(parts[0], [_record_form(part, state) for part in parts[1]], describe(item))


def element_form(form: Form, sequence: Any, state: State) -> Form:
    """``form`` widened to take each element of a sequence, or a `Clash` if no lists of a graph can hold them."""
    items, earlier = [item.sample() if type(item) is Run else item for item in sequence], None
    while items and form is not earlier:  # a form that comes to take any length has to see all the items again
        earlier = form
        for item in items:
            form = (_record_form(item, state) if isinstance(form, Same) else form).widen(item, state)
    if not items:
        return form
    form = _with_lists_packed(form)
    if others := [inner for inner in _all_forms(form) if not isinstance(inner, (Leaf, Compound, Packed))]:
        return _LOST if _LOST in others else _UNEVEN
    return form if leaves_of(form) else _UNEVEN

"""What a trace has read from Python. Its graph answers a call only while all of that still holds."""

from __future__ import annotations

import array
import collections
import copyreg
import enum
import functools
import gc
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sampan import _core
from sampan._core import MISSING
from sampan.jit.dense import Dense

# Values that cannot change, and that hold nothing which can.
IMMUTABLE = (int, float, complex, str, bytes, type(None), type(...), range, slice, enum.Enum, np.generic, np.dtype)
VIEWS: tuple[type[Iterable[Any]], ...] = (type({}.keys()), type({}.values()), type({}.items()))


class Kind(enum.IntEnum):
    """In the order of src/bindings/guards.cpp, which checks them."""

    ATTRIBUTE = 0
    ITEM = 1
    CELL = 2
    CONTENTS = 3
    TENSOR = 4
    QUERY = 5  # `key(owner)`, or without an owner `key()`


class Guard(NamedTuple):
    kind: Kind
    owner: Any
    key: Any
    expected: Any
    label: str  # how the user would name what was read

    def describe_change(self) -> str:
        if self.kind is Kind.TENSOR:
            return f"the shape, dtype or stop_gradient of {self.label} changed"
        if isinstance(self.expected, IMMUTABLE) and isinstance(found := self._read(), IMMUTABLE):
            return f"{self.label} changed from {self.expected!r} to {found!r}"
        return f"{self.label} changed"

    def _read(self) -> Any:
        if self.kind is Kind.ATTRIBUTE:
            return stored_attribute(self.owner, self.key)
        if self.kind is Kind.ITEM:
            return dict.get(self.owner, self.key, MISSING)
        if self.kind is Kind.CELL:
            return cell_value(self.owner)
        return self.key() if self.owner is MISSING else MISSING

    def restore(self) -> None:
        """Undo a write that code made without being seen."""
        owner, expected = self.owner, self.expected
        if self.kind is Kind.CELL:
            set_cell(owner, expected)
        elif self.kind is Kind.ITEM:
            owner.pop(self.key) if expected is MISSING else owner.update({self.key: expected})
        elif self.kind is Kind.ATTRIBUTE:
            delattr(owner, self.key) if expected is MISSING else setattr(owner, self.key, expected)
        elif isinstance(owner, np.ndarray):
            restore_array(owner, expected)
        elif self.kind is Kind.CONTENTS or self.key is tuple:
            owner.clear()
            items = zip(expected[::2], expected[1::2], strict=True) if isinstance(owner, dict) else expected
            (owner.update if isinstance(owner, (dict, set)) else owner.extend)(items)


def cell_value(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def set_cell(cell: types.CellType, value: Any) -> None:
    if value is MISSING:
        del cell.cell_contents
    else:
        cell.cell_contents = value


def stored_attribute(owner: Any, name: str) -> Any:
    """The attribute as it is found without ``__getattr__``, or `MISSING`."""
    try:
        return (type if isinstance(owner, type) else object).__getattribute__(owner, name)
    except AttributeError:
        return MISSING


def own_attributes(owner: Any) -> dict[str, Any]:
    """``vars(owner)``, or an empty dict. Unlike `getattr`, this runs none of the owner's code."""
    return object.__getattribute__(owner, "__dict__") if type(owner).__dictoffset__ else {}


def slot_names(kind: type) -> list[str]:
    return copyreg._slotnames(kind)  # type: ignore[attr-defined,no-any-return]


def array_state(data: np.ndarray[Any, Any]) -> tuple[Any, ...]:
    return data.shape, data.dtype.str, data.tobytes()


def restore_array(data: np.ndarray[Any, Any], state: tuple[Any, ...]) -> None:
    data[...] = np.frombuffer(state[2], data.dtype).reshape(data.shape)


def _key_order(mapping: collections.OrderedDict[Any, Any]) -> tuple[Any, ...]:
    return tuple(collections.OrderedDict.keys(mapping))


class Guards:
    """The guards of one trace, and the objects that were there before it: it may read those, but not change them."""

    def __init__(self) -> None:
        self._guards: dict[tuple[Kind, int, Any], Guard] = {}
        self._outside: dict[int, tuple[Any, str]] = {}

    def all(self) -> tuple[Guard, ...]:
        return tuple(self._guards.values())

    def add(self, kind: Kind, owner: Any, key: Any, expected: Any, label: str) -> None:
        if (place := (kind, id(owner), key)) not in self._guards:
            self._guards[place] = Guard(kind, owner, key, expected, label)

    def is_outside(self, value: object) -> bool:
        return id(value) in self._outside or isinstance(value, (type, types.ModuleType))

    def label(self, value: Any) -> str:
        if isinstance(value, (type, types.ModuleType)):
            return value.__name__
        return self._outside[id(value)][1] if id(value) in self._outside else f"a {type(value).__name__}"

    def protect(self, value: object, label: str) -> None:
        """Count an object as outside, with no guard on it."""
        self._outside.setdefault(id(value), (value, label))

    def note_attribute(self, owner: Any, name: str, value: Any) -> None:
        label = f"{self.label(owner)}.{name}"
        self.add(Kind.ATTRIBUTE, owner, name, value, label)
        self.adopt(value, label)

    def note_attributes(self, owner: Any) -> None:
        """All that an object holds, if it is outside: for C code that reads them without naming any."""
        if self.is_outside(owner):
            for name in ("__dict__", *slot_names(type(owner))):
                self.note_attribute(owner, name, stored_attribute(owner, name))

    def note_cell(self, cell: types.CellType, name: str) -> None:
        self.protect(cell, name)
        self.add(Kind.CELL, cell, None, cell_value(cell), name)
        self.adopt(cell_value(cell), name)

    def note_item(self, mapping: dict[str, Any], name: str) -> None:
        self.add(Kind.ITEM, mapping, name, mapping.get(name, MISSING), name)
        self.adopt(mapping.get(name), name)

    def adopt(self, value: Any, label: str) -> None:
        """Count an object that was read as outside. A container's contents are guarded whole, here and now."""
        if isinstance(value, IMMUTABLE) or value is MISSING or id(value) in self._outside:
            return
        if isinstance(value, (types.MethodType, types.BuiltinMethodType)):
            self.adopt(value.__self__, label.rpartition(".")[0] or label)
            return
        if isinstance(value, Dense) and value._is_traced:
            return
        self._outside[id(value)] = value, label
        if isinstance(value, Dense):
            self.add(Kind.TENSOR, value, None, _core.TensorPattern(value, value.shape), label)
        elif isinstance(value, np.ndarray):
            self.add(Kind.QUERY, value, array_state, array_state(value), label)
            for item in value.flat if value.dtype == object else ():
                self.adopt(item, f"an element of {label}")
        elif isinstance(value, (array.array, memoryview)):
            self.add(Kind.QUERY, value, bytes, bytes(value), label)
        elif isinstance(value, dict):
            self._adopt_dict(value, label)
        elif isinstance(value, (list, tuple, set, frozenset, collections.deque, bytearray)):
            items = tuple(list.__iter__(value) if isinstance(value, list) else value)
            if isinstance(value, list):
                self.add(Kind.CONTENTS, value, None, items, label)
            elif not isinstance(value, (tuple, frozenset)):
                self.add(Kind.QUERY, value, tuple, items, label)
            for position, item in enumerate(items):
                if not isinstance(item, IMMUTABLE):
                    self.adopt(item, f"{label}[{position}]")
        elif isinstance(value, (*VIEWS, types.MappingProxyType, functools.partial)):
            for part in gc.get_referents(value):
                self.adopt(part, label)

    def _adopt_dict(self, mapping: dict[Any, Any], label: str) -> None:
        items = list(dict.items(mapping))
        self.add(Kind.CONTENTS, mapping, None, tuple(part for item in items for part in item), label)
        if isinstance(mapping, collections.OrderedDict) and len(items) > 1:
            self.add(Kind.QUERY, mapping, _key_order, _key_order(mapping), f"the order of {label}")
        for key, item in items:
            self.adopt(key, f"a key of {label}")
            if not isinstance(item, IMMUTABLE):
                self.adopt(item, f"{label}[{key!r}]" if isinstance(key, IMMUTABLE) else f"a value of {label}")

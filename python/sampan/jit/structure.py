"""Taking containers and plain objects apart, and putting them together again."""

from __future__ import annotations

import collections
import types
from collections.abc import Sequence
from typing import Any, NamedTuple

from sampan import _core
from sampan._core import MISSING
from sampan.jit.dense import Dense
from sampan.jit.guards import IMMUTABLE, own_attributes, slot_names, stored_attribute

_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9
_SEQUENCES = (list, tuple, set, frozenset, collections.deque)
_KNOWN_BASES = (object, types.SimpleNamespace, dict, collections.OrderedDict, collections.defaultdict, *_SEQUENCES)


class Outline(NamedTuple):
    """All about an object but the values that it holds, which are its items and then its attributes."""

    kind: type
    keys: tuple[Any, ...] | int  # those of a dict, or the number of items
    attributes: tuple[str, ...]
    option: Any = None  # a deque's limit, or a defaultdict's factory

    def label(self, position: int) -> str:
        count = self.keys if isinstance(self.keys, int) else len(self.keys)
        if position >= count:
            return f".{self.attributes[position - count]}"
        return f"[{position if isinstance(self.keys, int) else self.keys[position]!r}]"


def _native_base(kind: type) -> Any:
    """The class written in C that holds an instance's data."""
    return next(base for base in kind.__mro__ if base in _KNOWN_BASES or not _is_python_class(base))


def _is_python_class(kind: type) -> bool:
    is_made_at_run_time = kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE
    return is_made_at_run_time and not isinstance(vars(kind).get("__new__"), types.BuiltinMethodType)


def _attributes(value: Any) -> dict[str, Any]:
    found = {name: stored_attribute(value, name) for name in slot_names(type(value))}
    found.update(own_attributes(value))
    return {name: value for name, value in found.items() if value is not MISSING}


def bounds_of(part: slice) -> list[Any]:
    return [part.start, part.stop, part.step]


def take_apart(value: Any) -> tuple[Outline, list[Any]] | None:
    """None for what has no parts, or keeps them out of sight."""
    kind = type(value)
    if kind in (list, tuple):
        return Outline(kind, len(value), ()), list(value)
    if kind is slice and any(isinstance(bound, Dense) for bound in bounds_of(value)):
        return Outline(slice, 3, ()), bounds_of(value)
    if isinstance(value, (*IMMUTABLE, Dense, type)) or kind is object:
        return None
    if (base := _native_base(kind)) not in _KNOWN_BASES:
        return None
    attributes = _attributes(value)
    items = list(base.values(value) if issubclass(base, dict) else base.__iter__(value) if base in _SEQUENCES else ())
    keys = tuple(base.keys(value)) if issubclass(base, dict) else len(items)
    option = value.maxlen if base is collections.deque else None
    option = value.default_factory if base is collections.defaultdict else option
    return Outline(kind, keys, tuple(attributes), option), items + list(attributes.values())


def parts_of(value: Any) -> tuple[Outline, list[Any]]:
    """For an object that is known to have parts."""
    parts = take_apart(value)
    assert parts is not None
    return parts


def parts_as(outline: Outline, value: Any) -> list[Any] | None:
    """The parts of an object with this outline, in whatever order it got its attributes. None for any other."""
    if outline.kind is slice and type(value) is slice:
        return bounds_of(value)
    if (parts := take_apart(value)) is None:
        return None
    own, values = parts
    # Unlike `==`, this tells the key 1 from True, and compares no tensors that are keys.
    is_alike = _core.is_same_value((own.kind, own.keys, own.option), (outline.kind, outline.keys, outline.option))
    if not is_alike or set(own.attributes) != set(outline.attributes):
        return None
    count = len(values) - len(own.attributes)
    attributes = dict(zip(own.attributes, values[count:], strict=True))
    return values[:count] + [attributes[name] for name in outline.attributes]


def is_mutable(outline: Outline) -> bool:
    return not issubclass(outline.kind, (tuple, frozenset, slice))


def put_together(outline: Outline, values: Sequence[Any]) -> Any:
    """A new object, made without running any of its class's Python code."""
    if outline.kind in (list, tuple):
        return outline.kind(values)
    if outline.kind is slice:
        return slice(*values)
    base = _native_base(outline.kind)
    if is_mutable(outline):
        made = base.__new__(outline.kind)
    else:
        made = base.__new__(outline.kind, values[: len(values) - len(outline.attributes)])
    refill(made, outline, values)
    return made


def refill(target: Any, outline: Outline, values: Sequence[Any]) -> None:
    """Give an object these parts in place of those that it has."""
    base = _native_base(outline.kind)
    count = len(values) - len(outline.attributes)
    if isinstance(outline.keys, tuple):
        base.clear(target)
        if base is collections.defaultdict:
            target.default_factory = outline.option
        for key, value in zip(outline.keys, values, strict=False):
            base.__setitem__(target, key, value)
    elif base is collections.deque:
        base.__init__(target, values[:count], outline.option)
    elif base in (list, set):
        base.__init__(target, values[:count])
    for name in _attributes(target).keys() - set(outline.attributes):
        object.__delattr__(target, name)
    for name, value in zip(outline.attributes, values[count:], strict=True):
        object.__setattr__(target, name, value)

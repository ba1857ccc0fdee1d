"""All the Python state that a branch or a loop can change: the variables and objects that its functions reach.

Whatever lives outside the converted function is left out, since no write to that is allowed at all.
"""

from __future__ import annotations

import gc
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from sampan import _core
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters.placeholders import UNSET, Partial, Placeholder
from sampan.jit.dy2static.converters.trace import Trace, refuse
from sampan.jit.dy2static.rewriters.jumps import RESULT
from sampan.jit.guards import IMMUTABLE, array_state, cell_value, restore_array, set_cell
from sampan.jit.structure import is_mutable, parts_as, parts_of, put_together, refill, take_apart

_OPAQUE = (*IMMUTABLE, Dense, Trace, BaseException, type(UNSET))


class State:
    """Has places: the cells of variables, and the objects that can change."""

    def __init__(self, trace: Trace, *roots: object) -> None:
        self.trace = trace
        self.places: list[Any] = []
        self.names: list[str] = []
        self._known: dict[int, object] = {}
        pending: list[tuple[Any, str]] = [(root, "") for root in (*trace.scratch.values(), *roots)]
        while pending:
            value, name = pending.pop()
            if not (isinstance(value, _OPAQUE) or id(value) in self._known or trace.guards.is_outside(value)):
                self._known[id(value)] = value
                pending.extend(self._visit(value, name))

    def _visit(self, value: Any, name: str) -> Iterator[tuple[Any, str]]:
        if isinstance(value, types.FunctionType):
            yield from zip(value.__closure__ or (), value.__code__.co_freevars, strict=True)
            yield from ((part, name) for part in (value.__defaults__, value.__kwdefaults__, vars(value) or None))
        elif isinstance(value, Placeholder):
            yield (value.value if isinstance(value, Partial) else None), name
        elif isinstance(value, (types.CellType, np.ndarray)):
            self._add(value, name)
            yield (cell_value(value) if isinstance(value, types.CellType) else None), name
        elif (parts := take_apart(value)) is not None:
            outline, values = parts
            if is_mutable(outline):
                self._add(value, name)
            yield from ((v, name + outline.label(i)) for i, v in enumerate(values) if not isinstance(v, _OPAQUE))
        elif hasattr(type(value), "__next__"):
            refuse(
                f"a branch or a loop on a tensor uses the iterator `{name}`, whose position a graph cannot hold.",
                "Make it a list, and index that.",
            )
        elif isinstance(value, bytearray):
            refuse(f"a branch or a loop on a tensor uses the bytearray `{name}`.", "Make it a list.")
        else:
            yield from ((part, name) for part in gc.get_referents(value))

    def _add(self, place: object, name: str) -> None:
        self.places.append(place)
        self.names.append("the result" if name == RESULT else f"`{name}`")

    def existed(self, value: object) -> bool:
        """Whether others may hold this object, which is so unless it was made since."""
        return id(value) in self._known or self.trace.guards.is_outside(value)

    def references_to(self, value: object) -> int:
        """How many this state itself has to an object that can change."""
        return (id(value) in self._known) + sum(place is value for place in self.places)

    def read(self) -> list[Any]:
        return [_read(place) for place in self.places]

    def changes(self, before: list[Any], after: list[Any]) -> set[int]:
        changed = {i for i, place in enumerate(self.places) if not _is_unchanged(place, before[i], after[i])}
        for i in changed:
            if isinstance(self.places[i], np.ndarray):
                refuse(f"a branch or a loop on a tensor changes the array {self.names[i]}.", "Make it a tensor.")
        return changed

    def write(self, values: list[Any]) -> None:
        for place, value in zip(self.places, values, strict=True):
            if _is_unchanged(place, _read(place), value):
                continue
            if isinstance(place, types.CellType):
                set_cell(place, value)
            elif isinstance(place, np.ndarray):
                restore_array(place, value)
            else:
                refill(place, *parts_of(value))


def _read(place: Any) -> Any:
    """A variable's value, or a shallow copy of an object."""
    if isinstance(place, types.CellType):
        return cell_value(place)
    return array_state(place) if isinstance(place, np.ndarray) else put_together(*parts_of(place))


def _is_unchanged(place: Any, before: Any, after: Any) -> bool:
    if before is after or isinstance(place, (types.CellType, np.ndarray)):
        return _core.is_same_value(before, after)
    outline, values = parts_of(before)
    others = parts_as(outline, after)
    return others is not None and _core.is_same_value(tuple(values), tuple(others))

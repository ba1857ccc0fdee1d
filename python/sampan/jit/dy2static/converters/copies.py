"""Containers that were merged. The merged one is a copy, where eager code has one of the originals itself."""

from __future__ import annotations

import gc
import itertools
import sys
from types import CellType
from typing import Any

from sampan.jit.guards import cell_value


class Copies:
    """Groups of objects that are one object in some runs. A change to one is sound only once the others are gone."""

    def __init__(self) -> None:
        self._objects: dict[int, Any] = {}  # by id
        # A group holds numbers, not ids: it may outlast a member, whose id then goes to another object.
        self._numbers: dict[int, int] = {}  # by id
        self._groups: dict[int, set[int]] = {}  # by number
        self._unused_numbers = itertools.count()

    def link(self, value: object, group: set[int]) -> set[int]:
        """Add an object to a group, and with it all that it was linked to. Gives the joined group."""
        number = self._numbers.setdefault(id(value), next(self._unused_numbers))
        self._objects[id(value)] = value
        joined = {number}.union(*(self._groups.get(member, ()) for member in (number, *group)))
        self._groups.update(dict.fromkeys(joined, joined))
        return joined

    def unlink(self, value: object) -> None:
        """For a copy that stands for an object which nothing else held."""
        if id(value) in self._objects:
            self._forget(id(value))

    def _forget(self, key: int) -> None:
        del self._objects[key]
        number = self._numbers.pop(key)
        self._groups.pop(number).discard(number)

    def is_only_holder(self, cell: CellType, own_references: int = 0) -> bool:
        """Whether a variable has a list or a dict that nothing else holds, but for the caller's own references."""
        if type(cell_value(cell)) not in (list, dict) or self.is_shared(cell.cell_contents):
            return False
        others = own_references + (id(cell.cell_contents) in self._objects)
        probe = CellType([])
        return sys.getrefcount(cell.cell_contents) - others == sys.getrefcount(probe.cell_contents)

    def _forget_unused(self) -> None:
        """Lists and dicts take no weak references, so the count tells when nothing else holds one."""
        probe = {0: object()}
        while unused := [key for key in self._objects if _holders(self._objects, key) <= _holders(probe, 0)]:
            for key in unused:
                self._forget(key)

    def is_shared(self, value: object) -> bool:
        for clean_up in (self._forget_unused, gc.collect, self._forget_unused, None):
            if id(value) not in self._numbers or len(self._groups[self._numbers[id(value)]]) <= 1:
                return False
            if clean_up is not None:
                clean_up()
        return True


def _holders(objects: dict[int, Any], key: int) -> int:
    return sys.getrefcount(objects[key])

"""The dictionaries in which a layer keeps its parameters, buffers and sublayers."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, TypeVar

_T = TypeVar("_T")


class Registry(OrderedDict[str, _T]):
    """An ordered dictionary that mirrors each entry as a plain attribute of its owner.

    `self.weight` is then found without `__getattr__`, and stays right when code edits `_parameters` or `_sub_layers`
    directly, as much Paddle code does. The owner is held weakly, so a dropped model frees its memory at once.
    """

    def __init__(self, owner: object, entries: Mapping[str, _T]) -> None:
        super().__init__()
        self._owner = weakref.ref(owner)
        self.update(entries)

    def __setitem__(self, name: str, value: _T) -> None:
        self._unmirror(name)
        super().__setitem__(name, value)
        owner = self._owner()
        # A key such as "training" or "items" must hide neither an attribute nor a method.
        if owner is not None and isinstance(name, str) and not callable(getattr(type(owner), name, None)):
            vars(owner).setdefault(name, value)

    def __delitem__(self, name: str) -> None:
        self._unmirror(name)
        super().__delitem__(name)

    def _unmirror(self, name: str) -> None:
        owner = self._owner()
        if owner is not None and name in self and vars(owner).get(name, self) is self[name]:
            del vars(owner)[name]

    # OrderedDict's own versions of these three bypass `__delitem__`.
    def pop(self, name: str, *default: Any) -> Any:
        self._unmirror(name)
        return super().pop(name, *default)

    def popitem(self, last: bool = True) -> tuple[str, _T]:
        if self:
            self._unmirror(next(reversed(self) if last else iter(self)))
        return super().popitem(last)

    def clear(self) -> None:
        for name in self:
            self._unmirror(name)
        super().clear()

    # A copy has no owner.
    def copy(self) -> OrderedDict[str, _T]:  # type: ignore[override]
        return OrderedDict(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return OrderedDict, (list(self.items()),)

    def __repr__(self) -> str:
        return repr(self.copy())

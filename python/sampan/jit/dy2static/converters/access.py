"""What rewritten code puts around an object whose attributes or items it uses, or that it hands to Python's syntax."""

from __future__ import annotations

import importlib.util
import sys
import types
from collections.abc import Callable
from typing import Any

from sampan.jit.dy2static.converters import (
    attributes,
    iteration,
    operators,
    subscripts,
    unseen,
)
from sampan.jit.dy2static.converters.placeholders import Placeholder, has_runs, is_weak, load
from sampan.jit.dy2static.converters.trace import (
    active,
    refuse,
    suspended,
)


class _Reader:
    __slots__ = ("owner",)

    def __getattribute__(self, name: str) -> Any:
        return attributes.read_attribute(_owner_of(self), name)

    def __getitem__(self, index: Any) -> Any:
        return subscripts.read_item(_owner_of(self), index)


class _Writer(_Reader):
    __slots__ = ()

    def __setattr__(self, name: str, value: Any) -> None:
        attributes.write_attribute(_owner_of(self), name, value)

    def __delattr__(self, name: str) -> None:
        attributes.write_attribute(_owner_of(self), name)

    def __setitem__(self, index: Any, value: Any) -> None:
        subscripts.write_item(_owner_of(self), index, value)

    def __delitem__(self, index: Any) -> None:
        subscripts.write_item(_owner_of(self), index)


class _Updater(_Writer):
    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        return operators.Updated(attributes.read_attribute(_owner_of(self), name))

    def __getitem__(self, index: Any) -> Any:
        return operators.Updated(subscripts.read_item(_owner_of(self), index))


_slot = vars(_Reader)["owner"]
_owner_of = _slot.__get__


def _through(kind: type[_Reader]) -> Callable[[Any], Any]:
    def proxy_for(owner: Any) -> Any:
        if active.trace is None:
            return owner
        proxy = kind()
        _slot.__set__(proxy, owner)
        return proxy

    return proxy_for


# `reading(x).name` and `reading(x)[i]` are `x.name` and `x[i]`; the others are for `=` and for `+=`.
reading, writing, updating = _through(_Reader), _through(_Writer), _through(_Updater)


def rebind(name: str, variable: types.FunctionType) -> None:
    """Comes before a statement that binds a global or a nonlocal name, which ``variable`` reads."""
    if active.trace is not None and all(map(active.trace.guards.is_outside, variable.__closure__ or ())):
        refuse(
            f"this assigns {name}, which lives outside the converted function, and a graph would not do so again.",
            "Return the value and store it in the caller, or keep it in a tensor that is written in place.",
        )


def decided(value: Any) -> Any:
    """A value that goes to Python's own syntax, where no converter sees what happens to it."""
    if active.trace is not None:
        value = load(value)
        if has_runs(value) or isinstance(value, Placeholder):
            iteration.iterable(value)
        unseen.guard_reachable(active.trace, [value])
    return value


def match_subject(value: Any, named: Callable[[], list[Any]]) -> Any:
    """``named`` reads the values that the patterns name, and gives the attributes that they look at."""
    if active.trace is not None:
        if any(map(is_weak, value if isinstance(value, (list, tuple)) else [value])):
            refuse("a graph cannot match on a number that depends on a tensor.", "Use `if` and `elif`.")
        names = [name for name in named() if isinstance(name, str)]
        unseen.guard_reachable(active.trace, [decided(value)], [*names, *getattr(type(value), "__match_args__", ())])
    return value


def module(name: str, package: str | None = None, *members: str) -> types.ModuleType:
    """Comes before an ``import``, since the code of a module that is not loaded yet has to run eagerly."""
    name = importlib.util.resolve_name(name, package)
    with suspended():
        __import__(name, fromlist=members)  # they may be modules too
    return sys.modules[name]

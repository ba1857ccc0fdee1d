"""Reading and writing items: ``owner[index]``."""

from __future__ import annotations

import collections
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sampan._core import MISSING
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import (
    attributes,
    branches,
    calls,
    exceptions,
    iteration,
    lists,
    unseen,
)
from sampan.jit.dy2static.converters.placeholders import OneOf, has_runs, is_weak, load
from sampan.jit.dy2static.converters.trace import (
    active,
    current,
    refuse,
)
from sampan.jit.structure import bounds_of
from sampan.nn.layer.container import LayerList, ParameterList, Sequential


def key(value: Any, container: Any = ()) -> Any:
    """What a dict or a set is to hash. A tensor counts by its identity, which its stand-in may not share."""
    if (trace := active.trace) is None:
        return value
    if isinstance(value, tuple):
        for part in value:
            key(part, container)
    elif is_weak(value):
        refuse("this key is a number that depends on a tensor.", "Index a list with it instead.")
    elif isinstance(value, Dense):
        may_be_held = id(value) in trace.arguments and any(isinstance(each, Dense) for each in container)
        if id(value) in trace.merged or (may_be_held and trace.guards.is_outside(container)):
            refuse("which tensor this is differs from run to run.", "Look it up in the caller, and pass the result in.")
    unseen.guard_search(trace, value, container)
    return value


def keys(values: Iterable[Any]) -> Iterator[Any]:
    """What ``*values`` puts in a set."""
    return map(key, values)


def _depends_on_tensor(index: Any) -> bool:
    return any(isinstance(part, Dense) for part in (bounds_of(index) if isinstance(index, slice) else [index]))


def _joined(index: Any) -> Any:
    """A tensor's index, with a tensor in the place of each list of unknown length."""
    if type(index) is tuple:
        return tuple(map(_joined, index))
    return lists.join(index, 0, stack=True) if has_runs(index) else index


def read_item(owner: Any, index: Any) -> Any:
    trace, owner = current(), load(owner)
    index = load(index)
    if type(owner) is OneOf:
        return branches.for_each_option(owner, lambda option: read_item(option, index))
    if type(index) is OneOf:
        return branches.for_each_option(index, lambda option: read_item(owner, option))
    if isinstance(owner, Dense):
        return owner[_joined(index)]
    if (method := attributes.special_method(owner, "__getitem__")) is not None:
        if isinstance(index, Dense) and type(owner) in (LayerList, ParameterList, Sequential):
            return lists.read(list(iteration.iterable(owner)), index)  # a container of layers
        return method(index)
    if isinstance(owner, (list, tuple)) and (_depends_on_tensor(index) or has_runs(owner)):
        return lists.read(owner, index)
    if isinstance(owner, dict) and key(index, owner) not in owner:
        if (method := attributes.special_method(owner, "__missing__")) is not None:
            return method(index)
        if isinstance(owner, collections.defaultdict) and owner.default_factory is not None:
            write_item(owner, index, calls.convert(owner.default_factory)())
    value = exceptions.looking_up(operator.getitem, owner, index)
    if isinstance(owner, np.ndarray) and trace.guards.is_outside(owner) and np.may_share_memory(owner, value):
        trace.guards.protect(value, trace.guards.label(owner))
    return load(value)


def write_item(owner: Any, index: Any, value: Any = MISSING) -> None:
    """Set an item, or without a value delete it."""
    owner, index = load(owner), load(index)
    if isinstance(owner, Dense):
        index, value = _joined(index), load(value)
    given = () if value is MISSING else (value,)
    if (method := attributes.special_method(owner, "__setitem__" if given else "__delitem__")) is not None:
        method(index, *given)
        return
    if not isinstance(owner, Dense):
        current().will_change(owner)
    if isinstance(owner, list) and (_depends_on_tensor(index) or has_runs(owner)):
        lists.write(owner, index, value) if given else lists.delete(owner, index)
    elif given:
        owner[key(index) if isinstance(owner, dict) else index] = value
    else:
        del owner[key(index)]

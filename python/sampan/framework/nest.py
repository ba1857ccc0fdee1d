"""The leaves of nested lists, tuples and dicts, in their own order. Paddle's ``utils.flatten`` sorts the keys."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        mapped = copy.copy(value)  # a subclass's constructor may take anything
        for key, item in value.items():
            mapped[key] = map_leaves(function, item)
        return mapped
    if isinstance(value, (list, tuple)):
        items = [map_leaves(function, item) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return function(value)

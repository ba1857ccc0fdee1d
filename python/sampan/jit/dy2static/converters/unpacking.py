"""Targets that unpack, as ``a, (b, c)`` does. Python goes over each part itself, so each is converted beforehand."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from sampan.jit.dy2static.converters import iteration
from sampan.jit.dy2static.converters.trace import active

# For each part of a target: None for a plain one, "*" for the starred one, or else the part's own layout.
Layout = tuple[Any, ...]


def unpacked(items: Any, layout: Layout) -> Any:
    """What is assigned to a target."""
    items = iteration.iterable(items)
    if active.trace is None or not any(isinstance(inner, tuple) for inner in layout):
        return items
    values = list(itertools.islice(items, None if "*" in layout else len(layout) + 1))
    for position, inner in enumerate(layout):
        index = position - len(layout) if "*" in layout[:position] else position
        if isinstance(inner, tuple) and -len(values) <= index < len(values):  # or else Python raises
            values[index] = unpacked(values[index], inner)
    return values


def each_unpacked(items: Any, layout: Layout) -> Any:
    """What a ``for`` that stays Python's own goes over."""
    return items if active.trace is None else (unpacked(item, layout) for item in items)


@contextlib.contextmanager
def entered_unpacked(manager: Any, layout: Layout) -> Iterator[Any]:
    """What a ``with`` enters."""
    with manager as value:
        yield unpacked(value, layout)

"""Nested lists, tuples and dicts. A dict's items count in the order of its sorted keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

__all__ = ["assert_same_structure", "convert_to_list", "flatten", "is_sequence", "map_structure", "pack_sequence_as"]


def is_sequence(seq: object) -> bool:
    """Whether ``seq`` is a level of nesting, and not a leaf."""
    return isinstance(seq, dict | Sequence) and not isinstance(seq, str | bytes)


def listed(value: Any) -> list[Any]:
    """An argument that may be None, one item, or a list or tuple of them, as a list."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _children(nest: Any) -> list[Any]:
    return [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else list(nest)


def flatten(nest: Any) -> list[Any]:
    """The leaves, in a list.

    >>> flatten({"b": [1, (2,)], "a": "xy"})
    ['xy', 1, 2]
    """
    return [leaf for child in _children(nest) for leaf in flatten(child)] if is_sequence(nest) else [nest]


def _fill(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_sequence(structure):
        return next(leaves)
    children = [_fill(child, leaves) for child in _children(structure)]
    if isinstance(structure, dict):
        filled = structure.copy()
        filled.update(zip(sorted(structure), children, strict=True))
        return filled
    return type(structure)(*children) if hasattr(structure, "_fields") else type(structure)(children)


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """Undo ``flatten``: nest ``flat_sequence`` as ``structure`` is nested."""
    if (count := len(flatten(structure))) != len(flat_sequence):
        raise ValueError(f"The structure has {count} leaves, but the sequence has {len(flat_sequence)} items.")
    return _fill(structure, iter(flat_sequence))


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """Apply ``func`` to the leaves at each position of the structures. The result is nested as the first is."""
    return pack_sequence_as(structure[0], [func(*leaves) for leaves in zip(*map(flatten, structure), strict=True)])


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """Raise ``ValueError`` if they are nested differently, or with ``check_types``, ``TypeError`` if in other types."""
    if is_sequence(nest1) != is_sequence(nest2) or (is_sequence(nest1) and len(nest1) != len(nest2)):
        raise ValueError(f"The structures differ where one has {nest1!r} and the other {nest2!r}.")
    if not is_sequence(nest1):
        return
    if check_types and type(nest1) is not type(nest2):
        raise TypeError(f"One structure has a {type(nest1).__name__} where the other has a {type(nest2).__name__}.")
    if check_types and isinstance(nest1, dict) and nest1.keys() != nest2.keys():
        raise ValueError(f"One structure has the keys {sorted(nest1)} where the other has {sorted(nest2)}.")
    for first, second in zip(_children(nest1), _children(nest2), strict=True):
        assert_same_structure(first, second, check_types)


def convert_to_list(value: Any, n: int, name: str, dtype: type = int) -> list[Any]:
    """A list of ``n`` items of type ``dtype``, from one or from ``n``. Errors call it ``name``."""
    if isinstance(value, dtype):
        return [value] * n
    try:
        items = list(value)
        for item in items:
            dtype(item)
    except (TypeError, ValueError):
        items = None
    if items is None or len(items) != n:
        raise ValueError(f"{name} must be one {dtype.__name__} or {n} of them, but is {value!r}.")
    return items

"""Sizes and axes as arguments. In a graph a size may be a weak int tensor, whose value is not known yet."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from sampan._core import Tensor

Size: TypeAlias = int | Tensor
Sizes: TypeAlias = Sequence[Size] | Tensor | int


def as_list(items: Any) -> list[Any]:
    """The items of a sequence or a 1-D tensor; anything else as the only item."""
    return list(items) if isinstance(items, list | tuple | range) or getattr(items, "ndim", 0) > 0 else [items]


def is_exactly(size: Size, value: Size) -> bool:
    """Whether the two are known to be equal."""
    return not isinstance(size, Tensor) and not isinstance(value, Tensor) and size == value


def may_be(size: Size, value: int) -> bool:
    return isinstance(size, Tensor) or size == value


def axis_position(function: str, axis: Size, rank: int, error: type[Exception] = ValueError) -> int:
    """``axis`` counted from the front."""
    index = operator.index(axis)
    if not -rank <= index < rank:
        raise error(f"{function}: axis {index} is out of range; it must be in [{-rank}, {rank}).")
    return index % rank

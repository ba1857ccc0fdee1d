"""Sizes and axes as arguments. In a graph a size may be a weak int tensor, whose value is not known yet."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import DType, DTypeLike, as_dtype

Size: TypeAlias = int | Tensor
Sizes: TypeAlias = Sequence[Size] | Tensor | int

_OPEN_END = 1 << 62
_MOST_PARTS = 1 << 24


def as_list(items: Any) -> list[Any]:
    """The items of a sequence or a 1-D tensor; anything else as the only item."""
    return list(items) if isinstance(items, list | tuple | range) or getattr(items, "ndim", 0) > 0 else [items]


def is_exactly(size: Size, value: Size) -> bool:
    """Whether the two are known to be equal."""
    return not isinstance(size, Tensor) and not isinstance(value, Tensor) and size == value


def may_be(size: Size, value: Size) -> bool:
    """False only if the two are known to differ."""
    return isinstance(size, Tensor) or isinstance(value, Tensor) or size == value


def may_match(x: Tensor | Sequence[Size], y: Tensor | Sequence[Size]) -> bool:
    """False only if two shapes, or those of two tensors, are known to differ."""
    first, second = (dims_of(item) if isinstance(item, Tensor) else item for item in (x, y))
    return len(first) == len(second) and all(map(may_be, first, second))


def has_one_element(x: Tensor) -> bool:
    """True if every size is known to be 1."""
    return all(is_exactly(size, 1) for size in dims_of(x))


def axis_position(function: str, axis: Size, rank: int, error: type[Exception] = ValueError) -> int:
    """``axis`` counted from the front."""
    index = operator.index(axis)
    if not -rank <= index < rank:
        raise error(f"(InvalidArgument) {function}: axis {index} is out of range; it must be in [{-rank}, {rank}).")
    return index % rank


def part_count(function: str, count: Size) -> int:
    """``count`` as a number of tensors to make, which the size of an empty input does not limit."""
    parts = operator.index(count)
    if parts > _MOST_PARTS:
        raise ValueError(f"(InvalidArgument) {function}: cannot cut into {parts} tensors; the most is {_MOST_PARTS}.")
    return parts


def index_dtype(function: str, dtype: DTypeLike | None) -> DType:
    """The dtype in which the caller wants indices."""
    if dtype is None or as_dtype(dtype) not in (DType.INT32, DType.INT64):
        raise ValueError(f"(InvalidArgument) {function}: dtype must be int32 or int64, but got {dtype}.")
    return as_dtype(dtype)


def sliced(x: Tensor, axis: int, start: Size, end: Size | None) -> Tensor:
    """The view ``start:end`` along ``axis``."""
    return _ops.strided_slice(x, [axis], [start], [_OPEN_END if end is None else end], [1])

"""The forms that the arguments of convolution and pooling take."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

Sizes: TypeAlias = int | Sequence[int]
Padding: TypeAlias = str | int | Sequence[int] | Sequence[Sequence[int]]

# By the number of spatial axes: channels first, and channels last.
DATA_FORMATS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def is_channels_last(function: str, axes: int, data_format: str) -> bool:
    first, last = DATA_FORMATS[axes]
    if data_format not in (first, last):
        raise ValueError(f"{function}: data_format must be {first!r} or {last!r}, but is {data_format!r}.")
    return data_format == last


def is_list(value: object) -> bool:
    return isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim > 0)


def padding_sides(function: str, given: Any, axes: int, channels_last: bool) -> Sequence[Any]:
    """The padding before and after each of the ``axes`` spatial axes, from what `is_list` accepts."""
    padding: Sequence[Any] = given.tolist() if isinstance(given, np.ndarray) else given
    nested = [isinstance(item, list | tuple) for item in padding]
    if not any(nested) and len(padding) in (axes, 2 * axes):
        return padding if len(padding) == 2 * axes else [size for size in padding for _ in range(2)]
    if all(nested) and len(padding) == axes + 2 and all(len(pair) == 2 for pair in padding):
        batch, *pairs = padding
        if any(batch) or any(pairs.pop(-1 if channels_last else 0)):
            raise ValueError(f"{function}: the batch and channel axes cannot be padded, but padding is {padding}.")
        return [size for pair in pairs for size in pair]
    raise ValueError(
        f"{function}: padding must have {axes} or {2 * axes} integers, or {axes + 2} pairs, but is {padding}."
    )


def integers_per_axis(function: str, name: str, value: Any, axes: int) -> list[int]:
    if isinstance(value, int):
        return [value] * axes
    try:
        items = list(map(operator.index, value if isinstance(value, Iterable) else [value] * axes))
    except TypeError:
        items = []
    if len(items) != axes:
        raise ValueError(f"{function}: {name} must be an integer or {axes} of them, but is {value!r}.")
    return items

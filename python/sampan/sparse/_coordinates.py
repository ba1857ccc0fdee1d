"""The places of stored entries: a list with an int64 vector for each axis."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor
from sampan.tensor._counting import unique
from sampan.tensor._sizes import Size


def flat_keys(coordinates: Sequence[Tensor], sizes: Sequence[Size]) -> Tensor:
    """The positions in row-major order."""
    if not _fits_keys(sizes):
        raise ValueError(f"the shape {list(sizes)} has more elements than int64 can number.")
    keys = coordinates[0]
    for places, size in zip(coordinates[1:], sizes[1:], strict=True):
        keys = keys * size + places
    return keys


def from_flat_keys(keys: Tensor, sizes: Sequence[Size]) -> list[Tensor]:
    coordinates = []
    for size in reversed(sizes[1:]):
        coordinates.append(keys % size)
        keys = keys // size
    return [keys, *reversed(coordinates)]


def distinct(coordinates: Sequence[Tensor], sizes: Sequence[Size]) -> tuple[list[Tensor], Tensor]:
    """The different places in row-major order, and for each given one its position among them."""
    if _fits_keys(sizes):
        _, firsts, groups = unique(flat_keys(coordinates, sizes), return_index=True, return_inverse=True)
    else:
        _, firsts, groups = unique(_ops.stack(coordinates, 1), return_index=True, return_inverse=True, axis=0)
    return [_ops.gather(places, firsts, 0) for places in coordinates], groups


def _fits_keys(sizes: Sequence[Size]) -> bool:
    return math.prod(size for size in sizes if isinstance(size, int)) < 2**62

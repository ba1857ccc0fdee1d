"""Lists of varying length inside a list of unknown length.

A graph's list holds tensors only, so an inner list is packed: its length, and for each of its columns one tensor with
all the elements end to end and one with their sizes.
"""

from __future__ import annotations

import math
from typing import Any

from sampan import _ops
from sampan._core import Tensor
from sampan.framework import dtype as dtypes
from sampan.jit.dy2static.converters import forms, iteration, lists
from sampan.jit.dy2static.converters.placeholders import Run, to_number


def packed_fields(element: forms.Form) -> list[forms.Form]:
    fields: list[forms.Form] = [forms.Leaf(dtypes.int64, (), True)]
    for field in forms.leaves_of(element):
        fields += [forms.Leaf(field.dtype, (-1,), False), forms.Leaf(dtypes.int64, (-1,), False)]
    return fields


def pack(run: Run) -> list[Any]:
    values = [lists.length([run])]
    for column, field in zip(run.columns, forms.leaves_of(run.element), strict=True):
        items = [Run([column], field)]
        rows = iteration.collect(items, lambda item: [_ops.cast(item, item.dtype).reshape([-1])])
        data = lists.join([_ops.full([0], 0, field.dtype), *rows], 0, stack=False)
        sizes = iteration.collect(items, lambda item: list(item.shape))
        values += [lists.holding(data, column), lists.join([0, *sizes], 0, stack=True)]  # nothing cannot be stacked
    return values


def unpack(count: Any, data: Tensor, sizes: Tensor, field: forms.Leaf) -> list[Any]:
    """One column's elements, in a graph or out of it."""
    start, rank = 0, len(field.sizes)

    def number(tensor: Tensor, dtype: dtypes.DType) -> Any:
        return to_number(tensor, dtype) if tensor._is_traced else tensor.item()

    def part_for(position: Any) -> list[Any]:
        nonlocal start
        shape = [
            number(sizes[1 + position * rank + axis], dtypes.int64) if size < 0 else size
            for axis, size in enumerate(field.sizes)
        ]
        first, start = start, start + math.prod(shape)
        item = data[first:start].reshape(shape)
        return [number(item, field.dtype) if field.is_weak else item]

    return iteration.collect(iteration.make_range(count), part_for)

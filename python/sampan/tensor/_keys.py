"""The parts of ``x[key]`` and ``x[key] = value`` that the core leaves to Python: lists, arrays and NumPy's scalars."""

from __future__ import annotations

from typing import Any

import numpy as np

from sampan._core import Tensor
from sampan.tensor.conversion import holds_tensor, to_tensor


def as_key_item(item: Any) -> Tensor | int:
    if holds_tensor(item):
        return to_tensor(item)
    array = np.asarray(item)
    if array.dtype == bool:
        return to_tensor(array) if array.ndim else bool(array)
    if array.dtype.kind not in "iu" and (array.size or isinstance(item, np.ndarray)):  # NumPy makes [] floating
        raise ValueError(
            "(InvalidArgument) "
            "An index must be an integer, a bool, a slice, None, an ellipsis, or a list, array or tensor of integers "
            f"or bools, but got {type(item).__name__} with dtype {array.dtype}."
        )
    if array.dtype == np.uint64:  # would wrap to a negative index, which counts from the end
        array = np.minimum(array, np.uint64(np.iinfo(np.int64).max))
    return to_tensor(array.astype(np.int64, copy=False)) if array.ndim else int(array)


def as_assigned_value(value: object) -> Tensor:
    if not isinstance(value, list | tuple) or holds_tensor(value):
        raise ValueError(
            f"Only a tensor, an array, a number or a list of numbers can be assigned, but got {type(value).__name__}."
        )
    return to_tensor(np.asarray(value))  # through NumPy, floats keep 64 bits

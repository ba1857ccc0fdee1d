"""Tensor arrays: Python lists in eager code, and values of their own in a graph. They hold copies."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import DTypeLike, as_dtype, int64
from sampan.tensor.conversion import to_tensor

__all__ = ["array_length", "array_read", "array_write", "create_array", "tensor_array_to_tensor"]

TensorArray: TypeAlias = "list[Tensor] | Tensor"


def _checked(function: str, array: object) -> Any:
    if not (isinstance(array, list) or getattr(array, "_is_list", False)):
        raise TypeError(f"{function}: the array must come from create_array, but is a {type(array).__name__}.")
    return array


def _is_unknown(index: Tensor | int) -> bool:
    return isinstance(index, Tensor) and index._is_traced


def create_array(dtype: DTypeLike, initialized_list: Sequence[Tensor] | None = None) -> Any:
    """An array that is empty, or holds ``initialized_list``. In a graph, its elements have one dtype and rank."""
    items = [] if initialized_list is None else initialized_list
    if not isinstance(items, (list, tuple)) or not all(isinstance(item, Tensor) for item in items):
        raise TypeError(f"create_array: initialized_list must be a list of tensors, but is {initialized_list!r}.")
    array: TensorArray = _ops.list_new(as_dtype(dtype), 1) if _core.is_tracing() else []
    for position, item in enumerate(items):
        array_write(item, position, array)
    return array


def array_write(x: Tensor, i: Tensor | int, array: TensorArray | None = None) -> Any:
    """Put ``x`` at position ``i``, which may be the one after the last, and return the array: a new one for None."""
    if not isinstance(x, Tensor):
        raise TypeError(f"array_write: x must be a Tensor, but got {type(x).__name__}.")
    array = create_array(x.dtype) if array is None else _checked("array_write", array)
    if isinstance(array, Tensor):
        return _ops.list_write_(array, i, x, False)
    if _is_unknown(i):
        raise _core.TraceError("array_write: a graph cannot write to a Python list by a tensor. Use create_array.")
    position = operator.index(i)
    if not 0 <= position <= len(array):
        raise IndexError(f"array_write: index {position} is out of range for a list of {len(array)} elements.")
    array[position : position + 1] = [_ops.assign(x)]
    return array


def array_read(array: TensorArray, i: Tensor | int) -> Tensor:
    """The element at position ``i``, counted from the front."""
    if isinstance(_checked("array_read", array), list) and _is_unknown(i):
        array = create_array(array[0].dtype if len(array) else "float32", array)  # type: ignore[arg-type]
    if isinstance(array, Tensor):
        return _ops.list_read(array, i)
    position = operator.index(i)
    if not 0 <= position < len(array):
        raise IndexError(f"array_read: index {position} is out of range for a list of {len(array)} elements.")
    return _ops.assign(array[position])


def array_length(array: TensorArray) -> Any:
    """The number of elements: an int, or in static mode an int64 variable of shape ``[1]``."""
    length = _ops.list_length(array) if isinstance(array, Tensor) else len(_checked("array_length", array))
    return _ops.full([1], length, int64) if _core.is_building_program() else length


def tensor_array_to_tensor(
    input: TensorArray, axis: int = 1, use_stack: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The elements concatenated or stacked along ``axis``, and the size that each has along it."""
    if isinstance(_checked("tensor_array_to_tensor", input), list):
        whole = (_ops.stack if use_stack else _ops.concat)(list(input), axis)
        return whole, to_tensor([dims_of(item)[axis] if axis < item.ndim else 1 for item in input], int64)
    assert isinstance(input, Tensor)
    count = _ops.list_length(input)

    def note_size(values: list[Tensor]) -> list[Tensor]:
        position, sizes = values
        item = _ops.list_read(input, position)
        size = _ops.full([], dims_of(item)[axis] if axis < item.ndim else 1, int64)
        return [position + 1 < count, position + 1, _ops.list_write(sizes, position, size, False)]

    _, sizes = _core.while_loop(count > 0, [0, _ops.list_new(int64, 1)], note_size, [])
    return _ops.list_join(input, input, axis, use_stack), _ops.list_join(sizes, sizes, 0, True)

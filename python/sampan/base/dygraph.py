"""Dynamic mode by its older names."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from sampan._core import Tensor
from sampan.autograd import grad, no_grad
from sampan.device import device_guard
from sampan.framework import mode
from sampan.framework.dtype import DTypeLike
from sampan.framework.place import PlaceLike, check_place
from sampan.nn import Layer, LayerList, ParameterList, Sequential
from sampan.tensor.conversion import to_tensor

__all__ = [
    "Layer",
    "LayerList",
    "ParameterList",
    "Sequential",
    "disable_dygraph",
    "enable_dygraph",
    "enabled",
    "grad",
    "guard",
    "no_grad",
    "to_variable",
]

enable_dygraph = mode.disable_static
disable_dygraph = mode.enable_static
enabled = mode.in_dynamic_mode


@contextlib.contextmanager
def guard(place: PlaceLike | None = None) -> Iterator[None]:
    """Put this thread in dynamic mode, and new tensors on ``place``, for the length of a block."""
    with device_guard(check_place(place)), mode.mode_guard(False):
        yield


def to_variable(
    value: Any, name: str | None = None, zero_copy: bool | None = None, dtype: DTypeLike | None = None
) -> Tensor:
    """``to_tensor``, except that a tensor is returned as it is. The data is always copied."""
    if zero_copy:
        raise ValueError("to_variable always copies; from_dlpack shares an array's memory.")
    if isinstance(value, Tensor):
        return value
    tensor = to_tensor(value, dtype)
    if name is not None:
        tensor.name = name
    return tensor

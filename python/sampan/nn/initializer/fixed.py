"""Initializers that write given values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import sampan
from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import DType
from sampan.nn.initializer.initializer import Initializer

__all__ = ["Assign", "Constant"]


class Constant(Initializer):
    """Sets every element to ``value``."""

    def __init__(self, value: float = 0.0) -> None:
        if value is None:
            raise ValueError("Constant: value must not be None.")
        self._value = value

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        return _ops.full(shape, self._value, dtype)


class Assign(Initializer):
    """Copies an array, a list or a tensor. The parameter keeps its dtype and takes the shape of ``value``."""

    def __init__(self, value: np.ndarray[Any, Any] | Sequence[Any] | Tensor, name: str | None = None) -> None:
        if not isinstance(value, np.ndarray | list | tuple | Tensor):
            raise TypeError(f"Assign: value must be an array, a list or a Tensor, but is {type(value).__name__}.")
        self._value = value.numpy() if isinstance(value, Tensor) else np.asarray(value)

    def forward(self, param: Tensor, block: object = None) -> None:
        if tuple(param.shape) != self._value.shape:
            param._replace_data(_ops.full(list(self._value.shape), 0, param.dtype))
        super().forward(param, block)

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        return sampan.to_tensor(self._value)

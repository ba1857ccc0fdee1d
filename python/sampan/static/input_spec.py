"""Describing the inputs of a graph."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike, as_dtype


def checked_shape(shape: Sequence[int | None]) -> tuple[int, ...]:
    """``shape`` with -1 for each unknown size."""
    if not isinstance(shape, (list, tuple)):
        raise TypeError(f"shape must be a list or a tuple, but got {type(shape).__name__}.")
    if not all(size is None or (isinstance(size, (int, np.integer)) and size >= -1) for size in shape):
        raise ValueError(f"each size must be None, -1 or an integer that is not negative, but the shape is {shape}.")
    return tuple(-1 if size is None else operator.index(size) for size in shape)


class InputSpec:
    """The shape, dtype and name of an input. A size of None or -1 may differ from call to call."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: DTypeLike = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        self.shape = checked_shape(shape)
        self.dtype = as_dtype(dtype)
        self.name = name
        self.stop_gradient = stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> InputSpec:
        """The spec that ``tensor`` has."""
        if not isinstance(tensor, Tensor):
            raise ValueError(f"from_tensor takes a Tensor, but got {type(tensor).__name__}.")
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: np.ndarray[Any, Any], name: str | None = None) -> InputSpec:
        """The spec that an array has."""
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int]) -> InputSpec:
        """Put ``batch_size`` before the shape."""
        sizes = list(batch_size) if isinstance(batch_size, (list, tuple)) else [batch_size]
        if len(sizes) != 1:
            raise ValueError(f"batch_size must be one size, but is {batch_size}.")
        self.shape = checked_shape([*sizes, *self.shape])  # type: ignore[list-item]
        return self

    def unbatch(self) -> InputSpec:
        """Drop the first size of the shape."""
        if not self.shape:
            raise ValueError("a spec of no dimensions has no batch size to drop.")
        self.shape = self.shape[1:]
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype, self.stop_gradient))

    def __repr__(self) -> str:
        return (
            f"InputSpec(shape={self.shape}, dtype={self.dtype}, name={self.name}, stop_gradient={self.stop_gradient})"
        )

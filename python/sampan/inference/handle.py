"""The inputs and outputs of a predictor."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from sampan import _core
from sampan.framework.dtype import DType
from sampan.tensor.conversion import to_tensor


class Tensor:
    """One input or output of a predictor. It stays valid from run to run, and holds a value for each thread."""

    def __init__(self, name: str, shape: list[int], dtype: DType) -> None:
        self._name = name
        self._shape = shape
        self._dtype = dtype
        self._local = threading.local()

    def _get(self) -> _core.Tensor:
        value: _core.Tensor | None = getattr(self._local, "value", None)
        if value is None:
            raise RuntimeError(
                f"'{self._name}' has no data in this thread: give each input its data with copy_from_cpu, then call "
                "run, then read the outputs, all from one thread."
            )
        return value

    def _set(self, value: _core.Tensor | None) -> None:
        self._local.value = value

    def name(self) -> str:
        return self._name

    def type(self) -> DType:
        return self._dtype

    def shape(self) -> list[int]:
        """That of the data, or until there is some, the one given to `reshape` or the model's own."""
        value = getattr(self._local, "value", None)
        return list(self._shape if value is None else value.shape)

    def reshape(self, shape: Sequence[int]) -> None:
        """Announce the shape of the next data. This is optional: `copy_from_cpu` takes the array's shape."""
        self._shape = list(shape)
        if self.shape() != self._shape:
            self._set(None)

    def copy_from_cpu(self, data: np.ndarray[Any, Any]) -> None:
        """Set this input to a copy of an array."""
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu takes a NumPy array, but got {type(data).__name__}.")
        self._set(to_tensor(data))

    def copy_to_cpu(self) -> np.ndarray[Any, Any]:
        """A copy of the data as an array."""
        return self._get().numpy()

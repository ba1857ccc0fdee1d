"""The inputs and outputs of a predictor."""

from __future__ import annotations

import operator
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from sampan import _core
from sampan.framework.dtype import DType
from sampan.inference._mailbox import Mailbox
from sampan.inference.enums import DataType
from sampan.tensor.conversion import to_tensor


class Tensor:
    """One input or output of a predictor. It stays valid from run to run, and holds a value for each thread."""

    def __init__(self, name: str, shape: list[int], dtype: DType) -> None:
        self._name = name
        self._shape = shape
        self._dtype = dtype
        self._mailbox = Mailbox(name)

    def name(self) -> str:
        """The name that the model gives it."""
        return self._name

    def type(self) -> DataType:
        """The dtype that the model takes or gives."""
        return DataType[str(self._dtype).rpartition(".")[2].upper()]

    def shape(self) -> list[int]:
        """That of the data, or until there is some, the one given to `reshape` or the model's own."""
        value = self._mailbox.peek()
        return list(self._shape if value is None else value.shape)

    def reshape(self, shape: Sequence[int]) -> None:
        """Announce the shape of the next data. This is optional: `copy_from_cpu` takes the array's shape."""
        self._shape = [operator.index(size) for size in shape]
        if self.shape() != self._shape:
            self._mailbox.put(None, threading.current_thread())

    def copy_from_cpu(self, data: np.ndarray[Any, Any]) -> None:
        """Set this input to a copy of an array."""
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu takes a NumPy array, but got {type(data).__name__}.")
        self._mailbox.put(None, threading.current_thread())  # frees the last input, whose memory then serves this one
        with _core.Untraced():  # after enable_static() it would be a variable of the default program
            copy = to_tensor(data, None, "cpu" if _core.gpu_in_use() else None)
        self._mailbox.put(copy, threading.current_thread())

    def share_external_data(self, data: _core.Tensor) -> None:
        """Set this input to a tensor, without a copy."""
        if not isinstance(data, _core.Tensor):
            raise TypeError(f"share_external_data takes a Tensor, but got {type(data).__name__}.")
        self._mailbox.put(data, threading.current_thread())

    def copy_to_cpu(self) -> np.ndarray[Any, Any]:
        """A copy of the data as an array."""
        return self._mailbox.take()[0].numpy()

    def lod(self) -> list[list[int]]:
        """Always empty: a tensor is never a batch of sequences of different lengths."""
        return []

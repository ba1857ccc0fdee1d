"""Lets inputs and outputs of every size share the memory of the largest."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from sampan import _core

_Result = TypeVar("_Result")


class SteadyMemory:
    def __init__(self) -> None:
        # Nothing is shared until a run has ended, since the first also makes what the model keeps for good.
        self._largest = 0

    def note(self, tensors: Iterable[_core.Tensor]) -> None:
        for tensor in tensors:
            self._largest = max(self._largest, tensor.size * tensor.element_size())

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        result: _Result = _core.reusing_blocks(self._largest, function, *arguments)
        return result

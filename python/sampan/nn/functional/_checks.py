"""Checks of values and of sizes that a graph makes again when it runs."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.effects import raise_if
from sampan.tensor._size_checks import insist_on_sizes, same_shape


def require(condition: Tensor | bool, message: str) -> None:
    """Raise a ValueError unless ``condition`` holds everywhere."""
    message = f"(InvalidArgument) {message}"
    if isinstance(condition, Tensor):
        raise_if(_ops.logical_not(condition), ValueError, message)
    elif not condition:
        raise ValueError(message)


def require_same_shape(function: str, names: str, first: Tensor, second: Tensor) -> None:
    """For tensors that would otherwise be broadcast, and give a wrong answer in silence."""
    shapes = dims_of(first), dims_of(second)
    message = "(InvalidArgument) {}: {} must have one shape, but have {} and {}."
    insist_on_sizes(same_shape(*shapes), message, function, names, *shapes)

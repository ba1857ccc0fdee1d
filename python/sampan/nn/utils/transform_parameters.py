"""Parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

from sampan import _ops
from sampan._core import Tensor


def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    """A copy of all the parameters' elements, in order. It is a leaf: no gradient passes from it to them."""
    vector = _ops.concat([_ops.reshape(parameter.detach(), [-1]) for parameter in parameters], 0)
    vector.stop_gradient = False
    return vector


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor], name: str | None = None) -> None:
    """The reverse of `parameters_to_vector`: copy the elements of ``vec`` into the parameters."""
    targets = list(parameters)
    sizes = [target.size for target in targets]
    if vec.shape != [sum(sizes)]:
        raise ValueError(f"vector_to_parameters: vec must have shape {[sum(sizes)]}, but has {list(vec.shape)}.")
    for target, part in zip(targets, _ops.split(vec.detach(), sizes, 0), strict=True):
        _ops.set_value_(target, _ops.reshape(part, target.shape).astype(target.dtype))

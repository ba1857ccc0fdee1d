"""Distances between vectors."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.dtype import bool_
from sampan.tensor._precision import narrowed, widened

__all__ = ["pairwise_distance", "pdist"]


def root(total: Tensor, p: float) -> Tensor:
    """``total ** (1 / p)``. The root has no slope at zero, and there the gradient is zero."""
    vanishes = total == 0
    return _ops.where(vanishes, 0.0, _ops.where(vanishes, 1.0, total) ** (1 / p))


def vector_norm(x: Tensor, p: float, axis: int, keepdim: bool) -> Tensor:
    if math.isinf(p):
        return (_ops.max if p > 0 else _ops.min)(abs(x), axis, keepdim)
    if p == 0:
        return _ops.sum((x != 0).astype(x.dtype), axis, keepdim)
    return root(_ops.sum(x * x if p == 2 else abs(x) ** p, axis, keepdim), p)


@aliases(x="x1", y="x2", epsilon="eps")
def pairwise_distance(
    x: Tensor, y: Tensor, p: float = 2.0, epsilon: float = 1e-06, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The ``p``-norm of ``x - y + epsilon`` along the last axis."""
    difference = x - y
    return narrowed(vector_norm(widened(difference) + epsilon, p, -1, keepdim), difference)


def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """The ``p``-norm distance of each pair of rows, in the order (0, 1), (0, 2), ..., (1, 2), ..."""
    if x.ndim != 2:
        raise AssertionError(f"pdist: x must be 2-D, but its shape is {list(x.shape)}.")
    rows = dims_of(x)[0]
    pairs = _ops.reshape(_ops.nonzero(_ops.triu(_ops.full([rows, rows], True, bool_), 1)), [rows * (rows - 1) // 2, 2])
    return pairwise_distance(_ops.gather(x, pairs[:, 0]), _ops.gather(x, pairs[:, 1]), p, 0.0)

"""Distances as layers."""

from __future__ import annotations

from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.nn import functional as F
from sampan.nn.layer.describe import describe, unusual
from sampan.nn.layer.layers import Layer

__all__ = ["PairwiseDistance"]


class PairwiseDistance(Layer):
    """Computes the ``p``-norm of ``x - y + epsilon`` along the last axis."""

    @aliases(epsilon="eps")
    def __init__(self, p: float = 2.0, epsilon: float = 1e-06, keepdim: bool = False, name: str | None = None) -> None:
        super().__init__()
        self.p = p
        self.epsilon = epsilon
        self.keepdim = keepdim
        self.name = name

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return F.pairwise_distance(x, y, self.p, self.epsilon, self.keepdim)

    def extra_repr(self) -> str:
        return describe(
            p=self.p, **unusual(epsilon=(self.epsilon, 1e-06), keepdim=(self.keepdim, False)), name=self.name
        )

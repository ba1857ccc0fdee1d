"""The Cauchy distribution."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, broadcast, check_same_kind, to_value, uniforms
from sampan.distribution.distribution import Distribution


class Cauchy(Distribution):
    """A density in proportion to ``1 / (1 + ((x - loc) / scale) ** 2)``. It has no mean or variance."""

    def __init__(self, loc: Parameter, scale: Parameter, name: str | None = None) -> None:
        self.loc, self.scale = broadcast(loc, scale)
        self.name = name or "Cauchy"
        self.dtype = self.loc.dtype
        super().__init__(dims_of(self.loc))

    @property
    def mean(self) -> Tensor:
        raise ValueError("a Cauchy distribution has no mean.")

    @property
    def variance(self) -> Tensor:
        raise ValueError("a Cauchy distribution has no variance.")

    def sample(self, shape: Shape = (), name: str | None = None) -> Tensor:
        return super().sample(shape)

    def rsample(self, shape: Shape = (), name: str | None = None) -> Tensor:
        return self.loc + self.scale * _ops.tan(math.pi * (uniforms(self._extend_shape(shape), self.dtype) - 0.5))

    def log_prob(self, value: Tensor) -> Tensor:
        distance = (to_value(value, self.dtype) - self.loc) / self.scale
        return -_ops.log1p(_ops.square(distance)) - _ops.log(math.pi * self.scale)

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of at most ``value``."""
        return _ops.atan((to_value(value, self.dtype) - self.loc) / self.scale) / math.pi + 0.5

    def entropy(self) -> Tensor:
        return _ops.log(4 * math.pi * self.scale)

    def kl_divergence(self, other: Cauchy) -> Tensor:
        check_same_kind(Cauchy, other)
        spread = _ops.square(self.scale + other.scale) + _ops.square(self.loc - other.loc)
        return _ops.log(spread / (4 * self.scale * other.scale))

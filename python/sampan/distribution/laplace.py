"""The Laplace distribution."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, broadcast, check_same_kind, to_value, uniforms
from sampan.distribution.distribution import Distribution


class Laplace(Distribution):
    """The density ``exp(-abs(x - loc) / scale) / (2 * scale)``."""

    def __init__(self, loc: Parameter, scale: Parameter) -> None:
        self.loc, self.scale = broadcast(loc, scale)
        super().__init__(dims_of(self.loc))

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * _ops.square(self.scale)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(uniforms(self._extend_shape(shape), self.loc.dtype))

    def log_prob(self, value: Tensor) -> Tensor:
        return -_ops.abs(to_value(value, self.loc.dtype) - self.loc) / self.scale - _ops.log(2 * self.scale)

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of at most ``value``."""
        distance = (to_value(value, self.loc.dtype) - self.loc) / self.scale
        tail = _ops.exp(_ops.where(distance < 0, distance, -distance)) / 2
        return _ops.where(distance < 0, tail, 1 - tail)

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of ``cdf``."""
        value = to_value(value, self.loc.dtype)
        depth = _ops.log(2 * _ops.where(value < 0.5, value, 1 - value))
        return self.loc + self.scale * _ops.where(value < 0.5, depth, -depth)

    def entropy(self) -> Tensor:
        return 1 + _ops.log(2 * self.scale)

    def kl_divergence(self, other: Laplace) -> Tensor:
        check_same_kind(Laplace, other)
        distance, ratio = _ops.abs(self.loc - other.loc), self.scale / other.scale
        return ratio * _ops.exp(-distance / self.scale) + distance / other.scale - _ops.log(ratio) - 1

"""The log-normal distribution."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.distribution._tools import Parameter, check_same_kind
from sampan.distribution.normal import Normal
from sampan.distribution.transform import ExpTransform
from sampan.distribution.transformed_distribution import TransformedDistribution


class LogNormal(TransformedDistribution):
    """Values whose logarithm is normal with mean ``loc`` and standard deviation ``scale``."""

    def __init__(self, loc: Parameter, scale: Parameter) -> None:
        self._normal = Normal(loc, scale)
        self.loc, self.scale = self._normal.loc, self._normal.scale
        super().__init__(self._normal, [ExpTransform()])

    @property
    def mean(self) -> Tensor:
        return _ops.exp(self.loc + self._normal.variance / 2)

    @property
    def variance(self) -> Tensor:
        return _ops.expm1(self._normal.variance) * _ops.square(self.mean)

    def entropy(self) -> Tensor:
        return self._normal.entropy() + self.loc

    def kl_divergence(self, other: LogNormal) -> Tensor:
        check_same_kind(LogNormal, other)
        return self._normal.kl_divergence(other._normal)

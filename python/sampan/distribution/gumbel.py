"""The Gumbel distribution."""

from __future__ import annotations

import math

import numpy as np

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, broadcast, to_value, uniforms
from sampan.distribution.distribution import Distribution


class Gumbel(Distribution):
    """The distribution of maxima, whose ``cdf`` is ``exp(-exp((loc - x) / scale))``."""

    def __init__(self, loc: Parameter, scale: Parameter) -> None:
        self.loc, self.scale = broadcast(loc, scale)
        super().__init__(dims_of(self.loc))

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * np.euler_gamma

    @property
    def variance(self) -> Tensor:
        return _ops.square(self.scale) * (math.pi**2 / 6)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.loc - self.scale * _ops.log(-_ops.log(uniforms(self._extend_shape(shape), self.loc.dtype)))

    def log_prob(self, value: Tensor) -> Tensor:
        distance = (self.loc - to_value(value, self.loc.dtype)) / self.scale
        return distance - _ops.exp(distance) - _ops.log(self.scale)

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of at most ``value``."""
        return _ops.exp(-_ops.exp((self.loc - to_value(value, self.loc.dtype)) / self.scale))

    def entropy(self) -> Tensor:
        return _ops.log(self.scale) + (1 + np.euler_gamma)

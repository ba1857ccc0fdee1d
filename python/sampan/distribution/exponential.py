"""The exponential distribution."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, as_parameters, check_same_kind, to_value, uniforms
from sampan.distribution.exponential_family import ExponentialFamily


class Exponential(ExponentialFamily):
    """The density ``rate * exp(-rate * x)`` on positive numbers."""

    def __init__(self, rate: Parameter) -> None:
        (self.rate,) = as_parameters(rate)
        self.dtype = self.rate.dtype
        super().__init__(dims_of(self.rate))

    @property
    def mean(self) -> Tensor:
        return 1 / self.rate

    @property
    def variance(self) -> Tensor:
        return 1 / _ops.square(self.rate)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return -_ops.log(uniforms(self._extend_shape(shape), self.dtype)) / self.rate

    def log_prob(self, value: Tensor) -> Tensor:
        value = to_value(value, self.dtype)
        return _ops.where(value < 0, -math.inf, _ops.log(self.rate) - self.rate * value)

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of at most ``value``."""
        value = to_value(value, self.dtype)
        return -_ops.expm1(-self.rate * _ops.where(value < 0, 0, value))

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of ``cdf``."""
        return -_ops.log1p(-to_value(value, self.dtype)) / self.rate

    def entropy(self) -> Tensor:
        return 1 - _ops.log(self.rate)

    def kl_divergence(self, other: Exponential) -> Tensor:
        check_same_kind(Exponential, other)
        ratio = other.rate / self.rate
        return ratio - _ops.log(ratio) - 1

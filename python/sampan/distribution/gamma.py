"""The gamma distribution."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, above_zero, broadcast, check_same_kind, gammas, to_value, xlogy
from sampan.distribution.exponential_family import ExponentialFamily


class Gamma(ExponentialFamily):
    """A density on positive numbers in proportion to ``x ** (concentration - 1) * exp(-rate * x)``."""

    def __init__(self, concentration: Parameter, rate: Parameter) -> None:
        self.concentration, self.rate = broadcast(concentration, rate)
        self.dtype = self.concentration.dtype
        super().__init__(dims_of(self.rate))

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, shape: Shape = ()) -> Tensor:
        """Random values with a gradient for ``rate``. As in Paddle, there is none for ``concentration``."""
        return above_zero(gammas(self.concentration, self._extend_shape(shape)), self.dtype) / self.rate

    def log_prob(self, value: Tensor) -> Tensor:
        value, order = to_value(value, self.dtype), self.concentration
        return order * _ops.log(self.rate) + xlogy(order - 1, value) - self.rate * value - _ops.lgamma(order)

    def entropy(self) -> Tensor:
        order = self.concentration
        return order - _ops.log(self.rate) + _ops.lgamma(order) + (1 - order) * _ops.polygamma(order, 0)

    def kl_divergence(self, other: Gamma) -> Tensor:
        check_same_kind(Gamma, other)
        a, b, ratio = self.concentration, other.concentration, other.rate / self.rate
        return (a - b) * _ops.polygamma(a, 0) - _ops.lgamma(a) + _ops.lgamma(b) - b * _ops.log(ratio) + a * (ratio - 1)

"""The geometric distribution."""

from __future__ import annotations

import math
import numbers

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, as_parameters, check_same_kind, to_value, uniforms
from sampan.distribution.distribution import Distribution


class Geometric(Distribution):
    """The number of failures before the first success, in trials that succeed with probability ``probs``."""

    def __init__(self, probs: Parameter) -> None:
        (self.probs,) = as_parameters(probs)
        super().__init__(dims_of(self.probs))

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def rsample(self, shape: Shape = ()) -> Tensor:
        return _ops.floor(_ops.log(uniforms(self._extend_shape(shape), self.probs.dtype)) / _ops.log1p(-self.probs))

    def _count(self, k: Tensor | int) -> Tensor:
        if not isinstance(k, Tensor | numbers.Integral):
            raise TypeError(f"Geometric: k must be an integer or a Tensor, but is {k!r}.")
        return to_value(k, self.probs.dtype)

    def log_prob(self, value: Tensor | int) -> Tensor:
        k = self._count(value)
        failures = k * _ops.log1p(-_ops.where((k == 0) & (self.probs == 1), 0, self.probs))
        return _ops.where(k < 0, -math.inf, failures + _ops.log(self.probs))

    def log_pmf(self, k: Tensor | int) -> Tensor:
        """The logarithm of the probability of ``k`` failures."""
        return self.log_prob(k)

    def pmf(self, k: Tensor | int) -> Tensor:
        """The probability of ``k`` failures."""
        return _ops.exp(self.log_prob(k))

    def cdf(self, k: Tensor | int) -> Tensor:
        """The probability of at most ``k`` failures."""
        count = self._count(k)
        return _ops.where(count < 0, 0, -_ops.expm1((count + 1) * _ops.log1p(-self.probs)))

    def entropy(self) -> Tensor:
        return -self.log_prob(self.mean)

    def kl_divergence(self, other: Geometric) -> Tensor:
        check_same_kind(Geometric, other)
        return self.log_prob(self.mean) - other.log_prob(self.mean)

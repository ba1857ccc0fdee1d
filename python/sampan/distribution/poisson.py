"""The Poisson distribution."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, at_least_1d, check_same_kind, counts_below, to_value, xlogy
from sampan.distribution.distribution import Distribution
from sampan.framework import dtype as dtypes


class Poisson(Distribution):
    """The number of independent events in a span in which ``rate`` are expected."""

    def __init__(self, rate: Parameter) -> None:
        self.rate = at_least_1d(rate)
        self.dtype = self.rate.dtype
        super().__init__(dims_of(self.rate))

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, shape: Shape = ()) -> Tensor:
        return _ops.poisson(_ops.expand(self.rate.detach(), self._extend_shape(shape)), _ops.random_key())

    def _log_mass(self, k: Tensor) -> Tensor:
        """In float64, since the terms are far larger than their sum."""
        rate, k = _ops.cast(self.rate, dtypes.float64), _ops.cast(k, dtypes.float64)
        return xlogy(k, rate) - rate - _ops.lgamma(k + 1)

    def log_prob(self, value: Tensor) -> Tensor:
        return _ops.cast(self._log_mass(to_value(value, self.dtype)), self.dtype)

    def entropy(self) -> Tensor:
        rate = _ops.cast(self.rate.detach(), dtypes.float64)
        reach = 10 * _ops.sqrt(rate) + 20  # the mass further from the mean is below the rounding of float64
        logs = self._log_mass(_ops.floor(_ops.relu(rate - reach)) + counts_below(2 * reach, rate.ndim))
        return _ops.cast(-_ops.sum(_ops.exp(logs) * _ops.where(logs == -math.inf, 0, logs), [0]), self.dtype)

    def kl_divergence(self, other: Poisson) -> Tensor:
        check_same_kind(Poisson, other)
        return xlogy(self.rate, self.rate) - xlogy(self.rate, other.rate) + other.rate - self.rate

"""The binomial distribution."""

from __future__ import annotations

import math
from collections.abc import Callable

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, broadcast, check_same_kind, counts_below, to_value, xlogy
from sampan.distribution.distribution import Distribution
from sampan.framework import dtype as dtypes


class Binomial(Distribution):
    """The number of successes in ``total_count`` trials that succeed with probability ``probs``."""

    def __init__(self, total_count: Parameter, probs: Parameter) -> None:
        self.probs, self.total_count = broadcast(probs, total_count)
        self.dtype = self.probs.dtype
        super().__init__(dims_of(self.probs))

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        counts, probs = (_ops.expand(x.detach(), self._extend_shape(shape)) for x in (self.total_count, self.probs))
        return _ops.cast(_ops.binomial(counts, probs, _ops.random_key()), self.dtype)

    def _log_mass(self, k: Tensor) -> Tensor:
        """In float64, since the terms are far larger than their sum."""
        n, p, k = (_ops.cast(x, dtypes.float64) for x in (self.total_count, self.probs, k))
        rest = _ops.relu(n - k)
        ways = _ops.lgamma(n + 1) - _ops.lgamma(k + 1) - _ops.lgamma(rest + 1)
        return _ops.where(k > n, -math.inf, ways + xlogy(k, p) + xlogy(rest, 1 - p))

    def log_prob(self, value: Tensor) -> Tensor:
        return _ops.cast(self._log_mass(to_value(value, self.dtype)), self.dtype)

    def _expectation(self, function: Callable[[Tensor], Tensor], rank: int) -> Tensor:
        counts = counts_below(self.total_count + 1, rank)
        logs = self._log_mass(counts)
        return _ops.cast(_ops.sum(_ops.exp(logs) * _ops.where(logs == -math.inf, 0, function(counts)), [0]), self.dtype)

    def entropy(self) -> Tensor:
        return -self._expectation(self._log_mass, self.probs.ndim)

    def kl_divergence(self, other: Binomial) -> Tensor:
        check_same_kind(Binomial, other)
        rank = max(self.probs.ndim, other.probs.ndim)
        return self._expectation(lambda k: self._log_mass(k) - other._log_mass(k), rank)

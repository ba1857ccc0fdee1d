"""The continuous Bernoulli distribution."""

from __future__ import annotations

from collections.abc import Callable

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, at_least_1d, check_same_kind, open_unit, to_value, uniforms
from sampan.distribution.distribution import Distribution
from sampan.framework import dtype as dtypes


class ContinuousBernoulli(Distribution):
    """A density on [0, 1] in proportion to ``probs ** x * (1 - probs) ** (1 - x)``.

    The formulas are 0 / 0 at one half, so between ``lims`` their series take over.
    """

    def __init__(self, probs: Parameter, lims: tuple[float, float] = (0.499, 0.501)) -> None:
        self.probs = open_unit(at_least_1d(probs))
        self.lims = lims
        self.dtype = self.probs.dtype
        super().__init__(dims_of(self.probs))

    def _of_logit(self, exact: Callable[[Tensor], Tensor], series: Callable[[Tensor], Tensor]) -> Tensor:
        probs = _ops.cast(self.probs, dtypes.float64)  # the exact forms cancel, also some way outside lims
        central = (probs > self.lims[0]) & (probs <= self.lims[1])
        logit = _ops.log(probs) - _ops.log1p(-probs)
        return _ops.cast(_ops.where(central, series(logit), exact(_ops.where(central, 1, logit))), self.dtype)

    @property
    def mean(self) -> Tensor:
        return self._of_logit(lambda t: -1 / _ops.expm1(-t) - 1 / t, lambda t: 0.5 + t / 12 - t**3 / 720)

    @property
    def variance(self) -> Tensor:
        return self._of_logit(lambda t: 1 / (t * t) - 0.25 / _ops.sinh(t / 2) ** 2, lambda t: 1 / 12 - t * t / 240)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(uniforms(self._extend_shape(shape), self.dtype))

    def log_prob(self, value: Tensor) -> Tensor:
        x = to_value(value, self.dtype)
        return self._of_logit(lambda t: t * x + _ops.log(t / _ops.expm1(t)), lambda t: t * (x - 0.5) - t * t / 24)

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of at most ``value``."""
        x = _ops.clip(to_value(value, self.dtype), 0, 1)
        return self._of_logit(lambda t: _ops.expm1(t * x) / _ops.expm1(t), lambda t: x + t * x * (x - 1) / 2)

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of ``cdf``."""
        u = to_value(value, self.dtype)
        return self._of_logit(lambda t: _ops.log1p(u * _ops.expm1(t)) / t, lambda t: u - t * u * (u - 1) / 2)

    def entropy(self) -> Tensor:
        return -self.log_prob(self.mean)

    def kl_divergence(self, other: ContinuousBernoulli) -> Tensor:
        check_same_kind(ContinuousBernoulli, other)
        mean = self.mean
        return self.log_prob(mean) - other.log_prob(mean)

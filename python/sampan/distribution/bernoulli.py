"""The distribution of one trial."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, as_parameters, check_same_kind, open_unit, to_value, uniforms
from sampan.distribution.exponential_family import ExponentialFamily


class Bernoulli(ExponentialFamily):
    """1 with probability ``probs``, which is kept a rounding away from 0 and 1, and otherwise 0."""

    def __init__(self, probs: Parameter, name: str | None = None) -> None:
        self.probs = open_unit(as_parameters(probs)[0])
        self.logits = _ops.log(self.probs) - _ops.log1p(-self.probs)
        self.name = name or "Bernoulli"
        self.dtype = self.probs.dtype
        super().__init__(dims_of(self.probs))

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        return _ops.cast(uniforms(self._extend_shape(shape), self.dtype) < self.probs, self.dtype)

    def rsample(self, shape: Shape = (), temperature: float = 1.0) -> Tensor:
        """Noisy logits, whose sigmoid tends to a sample as ``temperature`` falls to zero."""
        noise = uniforms(self._extend_shape(shape), self.dtype)
        return (self.logits + _ops.log(noise) - _ops.log1p(-noise)) / temperature

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of at most ``value``."""
        value = to_value(value, self.dtype)
        return _ops.where(value < 0, 0, _ops.where(value < 1, 1 - self.probs, 1))

    def log_prob(self, value: Tensor) -> Tensor:
        value = to_value(value, self.dtype)
        return value * _ops.log(self.probs) + (1 - value) * _ops.log1p(-self.probs)

    def entropy(self) -> Tensor:
        return -self.log_prob(self.probs)

    def kl_divergence(self, other: Bernoulli) -> Tensor:
        check_same_kind(Bernoulli, other)
        return self.log_prob(self.probs) - other.log_prob(self.probs)

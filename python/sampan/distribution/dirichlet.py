"""The Dirichlet distribution."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import (
    Parameter,
    Shape,
    above_zero,
    as_parameters,
    check_same_kind,
    log_beta,
    log_gammas,
    to_value,
    xlogy,
)
from sampan.distribution.exponential_family import ExponentialFamily


class Dirichlet(ExponentialFamily):
    """Shares that sum to 1 along the last axis, with a density in proportion to ``prod(x ** (concentration - 1))``."""

    def __init__(self, concentration: Parameter) -> None:
        (self.concentration,) = as_parameters(concentration)
        if self.concentration.ndim == 0:
            raise ValueError("Dirichlet: concentration needs an axis of categories, but is 0-D.")
        super().__init__(dims_of(self.concentration)[:-1], dims_of(self.concentration)[-1:])

    @property
    def _total(self) -> Tensor:
        return _ops.sum(self.concentration, [-1], True)

    @property
    def _mean_log(self) -> Tensor:
        return _ops.polygamma(self.concentration, 0) - _ops.polygamma(self._total, 0)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self._total

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self._total + 1)

    def sample(self, shape: Shape = ()) -> Tensor:
        logs = log_gammas(self.concentration, self._extend_shape(shape))
        return above_zero(_ops.softmax(logs, -1), self.concentration.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        value = to_value(value, self.concentration.dtype)
        return _ops.sum(xlogy(self.concentration - 1, value), [-1]) - log_beta(self.concentration)

    def entropy(self) -> Tensor:
        return log_beta(self.concentration) - _ops.sum((self.concentration - 1) * self._mean_log, [-1])

    def kl_divergence(self, other: Dirichlet) -> Tensor:
        check_same_kind(Dirichlet, other)
        gap = _ops.sum((self.concentration - other.concentration) * self._mean_log, [-1])
        return gap + log_beta(other.concentration) - log_beta(self.concentration)

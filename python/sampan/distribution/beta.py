"""The beta distribution."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, below_one, broadcast, check_same_kind, to_value
from sampan.distribution.dirichlet import Dirichlet
from sampan.distribution.exponential_family import ExponentialFamily


class Beta(ExponentialFamily):
    """A density on [0, 1] in proportion to ``x ** (alpha - 1) * (1 - x) ** (beta - 1)``."""

    def __init__(self, alpha: Parameter, beta: Parameter) -> None:
        self.alpha, self.beta = broadcast(alpha, beta)
        super().__init__(dims_of(self.alpha))

    @property
    def _dirichlet(self) -> Dirichlet:
        return Dirichlet(_ops.stack([self.alpha, self.beta], -1))

    @property
    def mean(self) -> Tensor:
        return self.alpha / (self.alpha + self.beta)

    @property
    def variance(self) -> Tensor:
        total = self.alpha + self.beta
        return self.alpha * self.beta / (total * total * (total + 1))

    def sample(self, shape: Shape = ()) -> Tensor:
        return below_one(self._dirichlet.sample(shape)[..., 0])

    def log_prob(self, value: Tensor) -> Tensor:
        value = to_value(value, self.alpha.dtype)
        return self._dirichlet.log_prob(_ops.stack([value, 1 - value], -1))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()

    def kl_divergence(self, other: Beta) -> Tensor:
        check_same_kind(Beta, other)
        return self._dirichlet.kl_divergence(other._dirichlet)

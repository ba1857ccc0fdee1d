"""The Kullback-Leibler divergence of each pair of classes that has one."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, TypeVar

from sampan._core import Tensor
from sampan.distribution.bernoulli import Bernoulli
from sampan.distribution.beta import Beta
from sampan.distribution.binomial import Binomial
from sampan.distribution.categorical import Categorical
from sampan.distribution.cauchy import Cauchy
from sampan.distribution.continuous_bernoulli import ContinuousBernoulli
from sampan.distribution.dirichlet import Dirichlet
from sampan.distribution.distribution import Distribution
from sampan.distribution.exponential import Exponential
from sampan.distribution.exponential_family import ExponentialFamily
from sampan.distribution.gamma import Gamma
from sampan.distribution.geometric import Geometric
from sampan.distribution.laplace import Laplace
from sampan.distribution.lognormal import LogNormal
from sampan.distribution.multivariate_normal import MultivariateNormal
from sampan.distribution.normal import Normal
from sampan.distribution.poisson import Poisson

__all__ = ["kl_divergence", "register_kl"]

_Rule = TypeVar("_Rule", bound=Callable[[Any, Any], Tensor])
_RULES: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def register_kl(cls_p: type[Distribution], cls_q: type[Distribution]) -> Callable[[_Rule], _Rule]:
    """Decorate a function of two distributions as the ``kl_divergence`` of these classes and their subclasses."""
    if not all(isinstance(cls, type) and issubclass(cls, Distribution) for cls in (cls_p, cls_q)):
        raise TypeError(f"register_kl: needs two subclasses of Distribution, but got {cls_p!r} and {cls_q!r}.")

    def register(rule: _Rule) -> _Rule:
        _RULES[cls_p, cls_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The expected value, under ``p``, of ``p.log_prob - q.log_prob``, by the rule for their nearest classes."""
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _RULES:
            return _RULES[pair](p, q)
    raise _no_rule(p, q)


def _no_rule(p: Distribution, q: Distribution) -> NotImplementedError:
    return NotImplementedError(
        f"kl_divergence: there is no rule for {type(p).__name__} and {type(q).__name__}. Add one with register_kl."
    )


@register_kl(ExponentialFamily, ExponentialFamily)
def _within_family(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise _no_rule(p, q)
    return q._log_normalizer(*q._natural_parameters) - p._tangent(q._natural_parameters)


for _kind in (
    Bernoulli, Beta, Binomial, Categorical, Cauchy, ContinuousBernoulli, Dirichlet, Exponential, Gamma, Geometric,
    Laplace, LogNormal, MultivariateNormal, Normal, Poisson,
):  # fmt: skip
    _RULES[_kind, _kind] = _kind.kl_divergence

"""Distributions whose entropy and divergence follow from their normaliser."""

from __future__ import annotations

from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor
from sampan.autograd import enable_grad, grad, is_grad_enabled
from sampan.distribution._tools import sum_last
from sampan.distribution.distribution import Distribution


class ExponentialFamily(Distribution):
    """Densities of the form ``exp(dot(t(x), theta) - F(theta) + k(x))``.

    A subclass gives ``theta`` as ``_natural_parameters``, ``F`` as ``_log_normalizer`` and the mean of ``k`` as
    ``_mean_carrier_measure``. That is enough for ``entropy``, and for ``kl_divergence`` within the subclass.
    """

    @property
    def _natural_parameters(self) -> Sequence[Tensor]:
        raise self._lacks("_natural_parameters")

    def _log_normalizer(self, *parameters: Tensor) -> Tensor:
        raise self._lacks("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> Tensor | float:
        raise self._lacks("_mean_carrier_measure")

    def entropy(self) -> Tensor:
        return self._tangent([0] * len(self._natural_parameters)) - self._mean_carrier_measure

    def _tangent(self, point: Sequence[Tensor | float]) -> Tensor:
        """The plane that touches ``F`` at these parameters, evaluated at ``point``."""
        natural = self._natural_parameters
        tracked = is_grad_enabled() and not all(theta.stop_gradient for theta in natural)
        with enable_grad():
            copies = [_ops.assign(theta) for theta in natural]
            for theta in copies:
                theta.stop_gradient = False
            height = self._log_normalizer(*copies)
            slopes = grad(_ops.sum(height), copies, create_graph=tracked)
        result = height if tracked else height.detach()
        for slope, theta, target in zip(slopes, natural, point, strict=True):
            result = result + sum_last((target - theta) * slope, theta.ndim - height.ndim)
        return result

"""Penalties on the size of parameters, which an optimizer adds to their gradients."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor

__all__ = ["L1Decay", "L2Decay"]


class WeightDecayRegularizer:
    """The base of regularizers. Calling one on a parameter gives the gradient of its penalty."""

    def __call__(self, param: Tensor, grad: Tensor | None = None, block: object = None) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")


class L1Decay(WeightDecayRegularizer):
    """The penalty ``coeff * sum(abs(param))``."""

    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = float(coeff)

    def __call__(self, param: Tensor, grad: Tensor | None = None, block: object = None) -> Tensor:
        return _ops.sign(param) * self._coeff

    def __str__(self) -> str:
        return f"L1Decay, coeff={self._coeff:f}"


class L2Decay(WeightDecayRegularizer):
    """The penalty ``coeff * sum(param ** 2) / 2``."""

    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = float(coeff)

    def __call__(self, param: Tensor, grad: Tensor | None = None, block: object = None) -> Tensor:
        return param * self._coeff

    def __str__(self) -> str:
        return f"L2Decay, coeff={self._coeff:f}"

"""Gradient descent, plain and with momentum."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._arguments import Decay, Group, Parameters
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import Optimizer

__all__ = ["SGD", "Momentum"]


class SGD(Optimizer):
    """``param -= learning_rate * grad``.

    ``multi_precision`` keeps a float32 copy of each half-precision parameter, so that small steps add up.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision = multi_precision

    def _update(
        self,
        param: Tensor,
        target: Tensor,
        grad: Tensor,
        learning_rate: float | Tensor,
        l2: float,
        state: list[Tensor],
        settings: None,
    ) -> None:
        _ops.sgd_(target, grad, learning_rate, l2)


class Momentum(Optimizer):
    """``velocity = momentum * velocity + rescale_grad * grad``, then ``param -= learning_rate * velocity``.

    With ``use_nesterov`` the step looks ahead, along ``rescale_grad * grad + momentum * velocity``.
    ``use_multi_tensor`` is a hint about speed in Paddle, and changes no result.
    """

    _state_kinds = ("velocity",)

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: Parameters | None = None,
        use_nesterov: bool = False,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        if momentum is None:
            raise ValueError("Momentum: momentum must be a number, but is None.")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._momentum = momentum
        self._use_nesterov = bool(use_nesterov)
        self._rescale_grad = rescale_grad
        self._multi_precision = multi_precision

    def _settings(self, group: Group) -> tuple[float, bool, float]:
        return (
            float(group.get("momentum", self._momentum)),
            bool(group.get("use_nesterov", self._use_nesterov)),
            float(group.get("rescale_grad", self._rescale_grad)),
        )

    def _update(
        self,
        param: Tensor,
        target: Tensor,
        grad: Tensor,
        learning_rate: float | Tensor,
        l2: float,
        state: list[Tensor],
        settings: tuple[float, bool, float],
    ) -> None:
        momentum, nesterov, grad_scale = settings
        _ops.momentum_(target, grad, learning_rate, state[0], momentum, nesterov, l2, grad_scale)

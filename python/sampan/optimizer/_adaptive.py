"""Optimizers that divide each element's step by the size of its past gradients."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._arguments import Decay, Group, Parameters
from sampan.optimizer._composed import ComposedOptimizer, Update, decayed
from sampan.optimizer.lr import LRScheduler

__all__ = ["Adadelta", "Adagrad", "RMSProp"]


class Adagrad(ComposedOptimizer):
    """``moment += grad ** 2``, then ``param -= learning_rate * grad / (sqrt(moment) + epsilon)``."""

    _state_kinds = ("moment",)

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        epsilon: float = 1e-06,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._configure(epsilon=epsilon)
        self.initial_accumulator_value = initial_accumulator_value

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        return self._filled_state(param, group.get("initial_accumulator_value", self.initial_accumulator_value))

    def _rule(
        self, param: Tensor, value: Tensor, grad: Tensor, rate: float | Tensor, *state: Tensor, epsilon: float
    ) -> Update:
        moment = state[0] + grad * grad
        return grad * rate / (_ops.sqrt(moment) + epsilon), [moment]


class RMSProp(ComposedOptimizer):
    """Momentum on steps of ``learning_rate * grad / sqrt(v + epsilon)``.

    ``v`` is a running mean, at the decay ``rho``, of the squared gradient. With ``centered`` it is the variance.
    """

    _state_kinds = ("momentum", "mean_square", "mean_grad")

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        rho: float = 0.95,
        epsilon: float = 1e-06,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._configure(rho=rho, epsilon=epsilon, momentum=momentum, centered=centered)

    def _rule(
        self,
        param: Tensor,
        value: Tensor,
        grad: Tensor,
        rate: float | Tensor,
        *state: Tensor,
        rho: float,
        epsilon: float,
        momentum: float,
        centered: bool,
    ) -> Update:
        velocity, mean_square, mean_grad = state
        spread = mean_square = decayed(mean_square, grad * grad, rho)
        if centered:
            mean_grad = decayed(mean_grad, grad, rho)
            spread = mean_square - mean_grad * mean_grad
        change = grad * rate / _ops.sqrt(spread + epsilon)
        if momentum:
            change = change + velocity * momentum
        return change, [change, mean_square, mean_grad]


class Adadelta(ComposedOptimizer):
    """Steps of ``learning_rate * u``, with ``u = grad * sqrt((mean(u ** 2) + epsilon) / (mean(grad ** 2) + epsilon))``.

    The means are running ones, at the decay ``rho``.
    """

    _state_kinds = ("_avg_squared_grad", "_avg_squared_update")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        epsilon: float = 1e-06,
        rho: float = 0.95,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._configure(epsilon=epsilon, rho=rho)

    def _rule(
        self,
        param: Tensor,
        value: Tensor,
        grad: Tensor,
        rate: float | Tensor,
        *state: Tensor,
        epsilon: float,
        rho: float,
    ) -> Update:
        grad_square = decayed(state[0], grad * grad, rho)
        update = grad * _ops.sqrt((state[1] + epsilon) / (grad_square + epsilon))
        return update * rate, [grad_square, decayed(state[1], update * update, rho)]

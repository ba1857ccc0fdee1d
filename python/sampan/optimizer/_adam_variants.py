"""Relatives of Adam. ``m`` and ``v`` are running means of the gradient and of its square."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import float64
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._arguments import Decay, Group, Parameters
from sampan.optimizer._composed import ComposedOptimizer, Update, decayed
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import working_dtype

__all__ = ["Adamax", "Lamb", "NAdam", "RAdam"]


class Adamax(ComposedOptimizer):
    """Adam, dividing by ``u = max(beta2 * u + epsilon, abs(grad))`` in place of the root of ``v``."""

    _state_kinds = ("moment", "inf_norm", "beta1_pow_acc")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._configure(beta1=beta1, beta2=beta2, epsilon=epsilon)

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        return [*self._filled_state(param, 0, 0), _ops.full([1], self._settings(group)["beta1"], working_dtype(param))]

    def _rule(
        self,
        param: Tensor,
        value: Tensor,
        grad: Tensor,
        rate: float | Tensor,
        *state: Tensor,
        beta1: float,
        beta2: float,
        epsilon: float,
    ) -> Update:
        moment = decayed(state[0], grad, beta1)
        norm = _ops.maximum(state[1] * beta2 + epsilon, _ops.abs(grad))
        return moment / norm * (rate / (1 - state[2][0])), [moment, norm, state[2] * beta1]


# NAdam's state holds 0.96 ** t, as Paddle's does, but even float64 runs out at step 17,000, long before the momentum
# has reached its limit. So below this logarithm the stored power falls so many times more slowly than the true one.
_LOG_KNEE, _SLOWING = math.log(1e-300), 1e6


def _next_power(stored: Tensor) -> tuple[Tensor, Tensor]:
    """After one more step: the logarithm of 0.96 ** t, and what to store."""
    power = _ops.sum(_ops.reshape(stored, [-1])[:1], [0])  # all elements are the same
    log = _ops.log(_ops.maximum(power, sys.float_info.min))  # in Paddle's own state it soon is zero
    log = _ops.minimum(log, _LOG_KNEE + (log - _LOG_KNEE) * _SLOWING) + math.log(0.96)
    return log, _ops.expand(_ops.exp(_ops.maximum(log, _LOG_KNEE + (log - _LOG_KNEE) / _SLOWING)), stored.shape)


class NAdam(ComposedOptimizer):
    """Adam with Nesterov's momentum, which at step t is ``beta1 * (1 - 0.96 ** (t * momentum_decay) / 2)``."""

    _state_kinds = ("momentum_decay_pow", "beta2_pow", "mu_product", "moment1", "moment2")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.002,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        momentum_decay: float = 0.004,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._configure(beta1=beta1, beta2=beta2, epsilon=epsilon, momentum_decay=momentum_decay)

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        return [_ops.full(param.shape, 1, float64), *self._filled_state(param, 1, 1, 0, 0)]

    def _rule(
        self,
        param: Tensor,
        value: Tensor,
        grad: Tensor,
        rate: float | Tensor,
        *state: Tensor,
        beta1: float,
        beta2: float,
        epsilon: float,
        momentum_decay: float,
    ) -> Update:
        (log_power, decay_power), power2 = _next_power(state[0]), state[1] * beta2
        shortfall = (_ops.exp(log_power * momentum_decay) / 2).astype(value.dtype)
        mu, next_mu = beta1 * (1 - shortfall), beta1 * (1 - shortfall * 0.96**momentum_decay)
        product = state[2] * mu
        moment1, moment2 = decayed(state[3], grad, beta1), decayed(state[4], grad * grad, beta2)
        ahead = next_mu * moment1 / (1 - product * next_mu) + (1 - mu) * grad / (1 - product)
        change = ahead * rate / (_ops.sqrt(moment2 / (1 - power2)) + epsilon)
        return change, [decay_power, power2, product, moment1, moment2]


class RAdam(ComposedOptimizer):
    """Adam with its step damped while ``v`` rests on few samples, and plain momentum in the first few steps."""

    # `rho` is t * beta2 ** t / (1 - beta2 ** t).
    _state_kinds = ("beta1_pow", "beta2_pow", "rho", "moment1", "moment2")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._configure(beta1=beta1, beta2=beta2, epsilon=epsilon)

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        return self._filled_state(param, 1, 1, 1, 0, 0)

    def _rule(
        self,
        param: Tensor,
        value: Tensor,
        grad: Tensor,
        rate: float | Tensor,
        *state: Tensor,
        beta1: float,
        beta2: float,
        epsilon: float,
    ) -> Update:
        power1, power2 = state[0] * beta1, state[1] * beta2
        rho = (state[2] * (beta2 - power2) + power2) / (1 - power2)
        moment1, moment2 = decayed(state[3], grad, beta1), decayed(state[4], grad * grad, beta2)
        change = moment1 * rate / (1 - power1)
        limit = 2 / (1 - beta2) - 1
        if limit > 5:
            length = limit - 2 * rho
            ample = _ops.maximum(length, 5.0)
            damping = (ample - 4) * (ample - 2) / ample * (limit / ((limit - 4) * (limit - 2)))
            factor = _ops.sqrt(damping * (1 - power2)) / (_ops.sqrt(moment2) + epsilon)
            change = _ops.where(length > 5, change * factor, change)
        return change, [power1, power2, rho, moment1, moment2]


class Lamb(ComposedOptimizer):
    """Adam's direction plus ``lamb_weight_decay * param``, scaled to ``learning_rate`` times the parameter's norm.

    A parameter that does not decay, as when ``exclude_from_weight_decay_fn`` is true of it, is scaled only with
    ``always_adapt``.
    """

    _state_kinds = ("moment1", "moment2", "beta1_pow_acc", "beta2_pow_acc")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-06,
        parameters: Parameters | None = None,
        grad_clip: ClipGradBase | None = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._configure(beta1=beta1, beta2=beta2, epsilon=epsilon, lamb_weight_decay=lamb_weight_decay)
        self._exclude_from_weight_decay_fn = exclude_from_weight_decay_fn
        self._multi_precision = multi_precision
        self.always_adapt = always_adapt

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        powers = [_ops.full([1], self._settings(group)[name], working_dtype(param)) for name in ("beta1", "beta2")]
        return self._filled_state(param, 0, 0) + powers

    def _rule(
        self,
        param: Tensor,
        value: Tensor,
        grad: Tensor,
        rate: float | Tensor,
        *state: Tensor,
        beta1: float,
        beta2: float,
        epsilon: float,
        lamb_weight_decay: float,
    ) -> Update:
        is_excluded = self._exclude_from_weight_decay_fn is not None and self._exclude_from_weight_decay_fn(param)
        decay = 0.0 if is_excluded else lamb_weight_decay
        moment1, moment2 = decayed(state[0], grad, beta1), decayed(state[1], grad * grad, beta2)
        direction = moment1 / (1 - state[2][0]) / (_ops.sqrt(moment2 / (1 - state[3][0])) + epsilon) + value * decay
        if decay > 0 or self.always_adapt:
            size, reach = _ops.squared_l2_norm(value), _ops.squared_l2_norm(direction)
            rate = _ops.where((size > 0) & (reach > 0), _ops.sqrt(size / reach), 1.0) * rate
        return direction * rate, [moment1, moment2, state[2] * beta1, state[3] * beta2]

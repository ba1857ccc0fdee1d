"""Adam, with weight decay in the gradient or apart from it."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.nn.clip import ClipGradBase
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import (
    _NO_SETTINGS,
    Optimizer,
    _Decay,
    _Group,
    _Pairs,
    _Parameters,
    _Step,
    _working_dtype,
)

__all__ = ["Adam", "AdamW"]


class _AdamBase(Optimizer):
    """As in Paddle, an AdamW is not an Adam."""

    _use_lowprecision_moment = False

    def _configure(
        self,
        beta1: float | Tensor,
        beta2: float | Tensor,
        epsilon: float | Tensor,
        multi_precision: bool,
        amsgrad: bool,
    ) -> None:
        self._beta1 = beta1
        self._beta2 = beta2
        self._epsilon = epsilon
        self._multi_precision = multi_precision
        self._amsgrad = amsgrad
        moments = ("moment1", "moment2", "moment2_max") if amsgrad else ("moment1", "moment2")
        self._state_kinds = (*moments, "beta1_pow_acc", "beta2_pow_acc")
        for group in [_NO_SETTINGS, *(self._param_groups if self._has_groups() else ())]:
            beta1, beta2, epsilon = self._coefficients(group)
            if not (0 <= beta1 < 1 and 0 <= beta2 < 1):
                raise ValueError(f"beta1 and beta2 must be in [0, 1), but are {beta1} and {beta2}.")
            if not epsilon >= 0:
                raise ValueError(f"epsilon must not be negative, but is {epsilon}.")

    def _coefficients(self, group: _Group) -> tuple[float, float, float]:
        return (
            float(group.get("beta1", self._beta1)),
            float(group.get("beta2", self._beta2)),
            float(group.get("epsilon", self._epsilon)),
        )

    def _initial_state(self, param: Tensor, group: _Group) -> list[Tensor]:
        dtype = _working_dtype(param)
        moment_dtype = param.dtype if self._use_lowprecision_moment else dtype
        moments = [_ops.full(param.shape, 0.0, moment_dtype) for _ in self._state_kinds[:-2]]
        return moments + [_ops.full([1], beta, dtype) for beta in self._coefficients(group)[:2]]


class Adam(_AdamBase):
    """Steps of ``learning_rate * m / (sqrt(v) + epsilon)``.

    ``m`` and ``v`` are running means of the gradient and of its square, corrected for their start at zero. With
    ``amsgrad``, ``v`` is the highest so far. ``lazy_mode`` concerns sparse gradients, and every gradient here is dense;
    ``use_multi_tensor`` is a hint about speed in Paddle. Neither changes a result.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: _Parameters | None = None,
        weight_decay: _Decay = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._configure(beta1, beta2, epsilon, multi_precision, amsgrad)

    def _settings(self, group: _Group) -> tuple[float, float, float]:
        return self._coefficients(group)

    def _update_together(self, block: _Step, params_grads: _Pairs) -> bool:
        if type(self) is not Adam or (shared := self._shared_rate_and_l2(block, params_grads)) is None:
            return False
        beta1, beta2, epsilon = block.settings
        return _core.adam_together(params_grads, self._states, shared[0], beta1, beta2, epsilon, shared[1], 0.0)

    def _update(
        self,
        param: Tensor,
        target: Tensor,
        grad: Tensor,
        learning_rate: float | Tensor,
        l2: float,
        state: list[Tensor],
        settings: Any,
    ) -> None:
        update: Callable[..., object] = _ops.amsgrad_ if self._amsgrad else _ops.adam_
        update(target, grad, learning_rate, *state, *settings, l2, 0.0)


class AdamW(_AdamBase):
    """`Adam`, in which each step first multiplies the parameter by ``1 - learning_rate * weight_decay``.

    ``apply_decay_param_fun`` is asked, with a parameter's name, whether it decays. ``lr_ratio`` gives a parameter's
    factor on the learning rate. ``use_lowprecision_moment`` keeps the moments in a half-precision parameter's dtype.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: _Parameters | None = None,
        weight_decay: float | Tensor = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(weight_decay, (numbers.Real, Tensor)):
            raise TypeError(f"AdamW: weight_decay must be a number or a Tensor, but is {weight_decay!r}.")
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._configure(beta1, beta2, epsilon, multi_precision, amsgrad)
        self._weight_decay = weight_decay
        self._use_lowprecision_moment = use_lowprecision_moment
        self._lr_ratio = lr_ratio
        self._apply_decay_param_fun = apply_decay_param_fun

    def _group_regularizer(self, group: _Group) -> None:
        return None

    def _settings(self, group: _Group) -> tuple[float, float, float, float]:
        return *self._coefficients(group), float(group.get("weight_decay", self._weight_decay))

    def _update_together(self, block: _Step, params_grads: _Pairs) -> bool:
        is_uniform = type(self) is AdamW and self._apply_decay_param_fun is None and self._lr_ratio is None
        if not is_uniform or (shared := self._shared_rate_and_l2(block, params_grads)) is None:
            return False
        beta1, beta2, epsilon, decay = block.settings
        return _core.adam_together(params_grads, self._states, shared[0], beta1, beta2, epsilon, shared[1], decay)

    def _update(
        self,
        param: Tensor,
        target: Tensor,
        grad: Tensor,
        learning_rate: float | Tensor,
        l2: float,
        state: list[Tensor],
        settings: Any,
    ) -> None:
        beta1, beta2, epsilon, decay = settings
        if self._apply_decay_param_fun is not None and not self._apply_decay_param_fun(param.name):
            decay = 0.0
        if self._lr_ratio is not None:
            learning_rate = learning_rate * self._lr_ratio(param)
        update: Callable[..., object] = _ops.amsgrad_ if self._amsgrad else _ops.adam_
        update(target, grad, learning_rate, *state, beta1, beta2, epsilon, l2, decay)

"""Adam, with weight decay in the gradient or apart from it."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any, SupportsFloat

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._arguments import NO_SETTINGS, Decay, Group, Pairs, Parameters
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import Optimizer, Step, working_dtype
from sampan.regularizer import L2Decay

__all__ = ["Adam", "AdamW"]


# To tell whether it has been replaced, on a class or on one optimizer.
_APPEND_OPTIMIZE_OP = Optimizer._append_optimize_op


def _shared_rate_and_l2(block: Step, params_grads: Pairs) -> tuple[float, float] | None:
    """What `_append_optimize_op` would pass to `_update`, if that is the same for all."""
    factor, regularizer = block.group.get("learning_rate"), block.regularizer
    for param, _ in params_grads:
        if getattr(param, "regularizer", None):
            return None
        if factor is None and getattr(param, "optimize_attr", NO_SETTINGS).get("learning_rate", 1.0) != 1:
            return None
    rate = block.learning_rate if factor is None else block.learning_rate * factor
    if type(rate) is not float:
        return None
    if type(regularizer) is L2Decay:
        return rate, regularizer._coeff
    return (rate, 0.0) if regularizer is None else None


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
        for group in self._every_setting():
            beta1, beta2, epsilon = self._coefficients(group)
            if not (0 <= beta1 < 1 and 0 <= beta2 < 1):
                raise ValueError(f"beta1 and beta2 must be in [0, 1), but are {beta1} and {beta2}.")
            if not epsilon >= 0:
                raise ValueError(f"epsilon must not be negative, but is {epsilon}.")

    def _coefficients(self, group: Group) -> tuple[float, float, float]:
        return (
            float(group.get("beta1", self._beta1)),
            float(group.get("beta2", self._beta2)),
            float(group.get("epsilon", self._epsilon)),
        )

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        dtype = working_dtype(param)
        moment_dtype = param.dtype if self._use_lowprecision_moment else dtype
        moments = [_ops.full(param.shape, 0.0, moment_dtype) for _ in self._state_kinds[:-2]]
        return moments + [_ops.full([1], beta, dtype) for beta in self._coefficients(group)[:2]]

    def _settings(self, group: Group) -> tuple[float, float, float, float]:
        """The coefficients, and the decay that is kept apart from the gradient."""
        return *self._coefficients(group), 0.0

    def _treats_all_alike(self) -> bool:
        """Whether `_update` is known to do the same for every parameter."""
        raise NotImplementedError

    def _rate_and_decay_of(self, param: Tensor, rate: float | Tensor, decay: float) -> tuple[float | Tensor, float]:
        return rate, decay

    def _update_together(self, block: Step, params_grads: Pairs) -> bool:
        is_plain = getattr(self._append_optimize_op, "__func__", None) is _APPEND_OPTIMIZE_OP
        if not is_plain or self._master_weights or not self._treats_all_alike():
            return False
        if (shared := _shared_rate_and_l2(block, params_grads)) is None:
            return False
        (rate, l2), (beta1, beta2, epsilon, decay) = shared, block.settings
        return _core.adam_together(params_grads, self._states, rate, beta1, beta2, epsilon, l2, decay)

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
        learning_rate, decay = self._rate_and_decay_of(param, learning_rate, decay)
        update: Callable[..., object] = _ops.amsgrad_ if self._amsgrad else _ops.adam_
        update(target, grad, learning_rate, *state, beta1, beta2, epsilon, l2, decay)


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
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._configure(beta1, beta2, epsilon, multi_precision, amsgrad)

    def _treats_all_alike(self) -> bool:
        return type(self) is Adam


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
        parameters: Parameters | None = None,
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
        if not isinstance(weight_decay, numbers.Real | Tensor):
            raise TypeError(f"AdamW: weight_decay must be a number or a Tensor, but is {weight_decay!r}.")
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._configure(beta1, beta2, epsilon, multi_precision, amsgrad)
        for group in self._every_setting():
            if not isinstance(decay := group.get("weight_decay", 0), SupportsFloat | str):  # YAML reads 1e-2 as text
                raise TypeError(f"AdamW: a group's weight_decay must be a number or a Tensor, but is {decay!r}.")
        self._weight_decay = weight_decay
        self._use_lowprecision_moment = use_lowprecision_moment
        self._lr_ratio = lr_ratio
        self._apply_decay_param_fun = apply_decay_param_fun

    def _group_regularizer(self, group: Group) -> None:
        return None

    def _settings(self, group: Group) -> tuple[float, float, float, float]:
        return *self._coefficients(group), float(group.get("weight_decay", self._weight_decay))

    def _treats_all_alike(self) -> bool:
        return type(self) is AdamW and self._apply_decay_param_fun is None and self._lr_ratio is None

    def _rate_and_decay_of(self, param: Tensor, rate: float | Tensor, decay: float) -> tuple[float | Tensor, float]:
        if self._apply_decay_param_fun is not None and not self._apply_decay_param_fun(param.name):
            decay = 0.0
        return rate if self._lr_ratio is None else rate * self._lr_ratio(param), decay

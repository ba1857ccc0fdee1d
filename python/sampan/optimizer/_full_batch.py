"""Optimizers that work from the gradient of the whole data set."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import int64
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._arguments import Decay, Group, Parameters
from sampan.optimizer._composed import ComposedOptimizer, Update
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import working_dtype

__all__ = ["ASGD", "Rprop"]


class ASGD(ComposedOptimizer):
    """Gradient descent along the mean of the last ``batch_num`` gradients: the stochastic average gradient."""

    # Their sum, the gradients themselves, and the number of steps.
    _state_kinds = ("d", "y", "m")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        batch_num: int = 1,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if batch_num is None or batch_num <= 0:
            raise ValueError(f"ASGD: batch_num must be greater than 0, but is {batch_num}.")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._n = batch_num
        self._multi_precision = multi_precision

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        past = _ops.full([self._n, *param.shape], 0, working_dtype(param))
        return [*self._filled_state(param, 0), past, _ops.full([1], 0, int64)]

    def _rule(
        self,
        param: Tensor,
        value: Tensor,
        grad: Tensor,
        rate: float | Tensor,
        *state: Tensor,
    ) -> Update:
        total, past, steps = state
        slot = _ops.item(steps) % self._n
        total = total - _ops.select(past, 0, slot) + grad
        _ops.select_scatter_(past, grad, 0, slot)
        return total * (rate / _ops.minimum(_ops.item(steps) + 1, self._n)), [total, past, steps + 1]


class Rprop(ComposedOptimizer):
    """Steps against the gradient's sign, each element with a step size of its own that starts at ``learning_rate``.

    That is multiplied by ``etas[1]`` while the sign holds, and by ``etas[0]`` when it turns, which also skips a step.
    It stays within ``learning_rate_range``.
    """

    _state_kinds = ("prevs", "learning_rates")

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: tuple[float, float] = (1e-05, 50),
        parameters: Parameters | None = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        if not 0 < learning_rate_range[0] <= self.get_lr() <= learning_rate_range[1]:
            raise ValueError(
                f"Rprop: learning_rate {learning_rate} must lie in a positive range, not {learning_rate_range}."
            )
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Rprop: etas must lie either side of 1, and be positive, but are {etas}.")
        self._learning_rate_range = learning_rate_range
        self._etas = etas
        self._multi_precision = multi_precision

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        return self._filled_state(param, 0, self.get_lr())

    def _rule(
        self,
        param: Tensor,
        value: Tensor,
        grad: Tensor,
        rate: float | Tensor,
        *state: Tensor,
    ) -> Update:
        previous, sizes = state
        agreement = _ops.sign(grad) * _ops.sign(previous)
        sizes = _ops.where(
            agreement == 0, sizes, _ops.where(agreement > 0, sizes * self._etas[1], sizes * self._etas[0])
        )
        sizes = _ops.clip(sizes, *self._learning_rate_range)
        grad = _ops.where(agreement < 0, 0.0, grad)
        return _ops.sign(grad) * sizes, [grad, sizes]

"""Optimizers that average parameters over steps."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import int64
from sampan.framework.mode import at_build_time
from sampan.optimizer._arguments import Group, Pairs, Parameters
from sampan.optimizer._composed import ComposedOptimizer, Update
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import Optimizer, Step, working_dtype

_INNER = "inner_optimizer"


def _counters(count: int) -> list[Tensor]:
    return [_ops.full([1], 0, int64) for _ in range(count)]


class LookAhead(Optimizer):
    """Lets ``inner_optimizer`` take ``k`` steps, and then keeps only the share ``alpha`` of the way that they went."""

    _state_kinds = ("slow", "steps")

    def __init__(self, inner_optimizer: Optimizer, alpha: float = 0.5, k: int = 5, name: str | None = None) -> None:
        if not (0 <= alpha <= 1 and isinstance(k, int) and k > 0):
            raise AssertionError(f"LookAhead needs alpha in [0, 1] and a positive int k, but got {alpha} and {k}.")
        super().__init__(0.0, inner_optimizer._param_groups, None, None, name)
        self.inner_optimizer = inner_optimizer
        self.alpha = alpha
        self.k = k

    def get_lr(self) -> float:
        """The inner optimizer's learning rate."""
        return self.inner_optimizer.get_lr()

    def set_lr(self, value: float) -> None:
        """Change the inner optimizer's learning rate."""
        self.inner_optimizer.set_lr(value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Give the inner optimizer a schedule."""
        self.inner_optimizer.set_lr_scheduler(scheduler)

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        return [_ops.full(param.shape, 0, working_dtype(param)), *_counters(1)]

    def _apply(self, params_grads: Pairs, learning_rate: float | Tensor, group: Group) -> None:
        self.inner_optimizer._apply(params_grads, learning_rate, group)
        for param, _ in params_grads:
            slow, steps = self._states.get(param) or self._create_state(param, group)
            target = self.inner_optimizer._master_weights.get(param, param)
            fast, number = target.detach().astype(slow.dtype), _ops.item(steps) + 1
            start = _ops.where(number == 1, fast, slow)  # as in Paddle, the first way begins after the first step
            is_due, reached = number % self.k == 0, _ops.lerp(start, fast, self.alpha)
            _ops.set_value_(slow, _ops.where(is_due, reached, start))
            _ops.set_value_(steps, steps + 1)
            for tensor in dict.fromkeys([target, param]):
                _ops.set_value_(tensor, _ops.where(is_due, reached, fast).astype(tensor.dtype))

    def state_dict(self) -> dict[str, Any]:
        """The slow parameters and step counts, and under "inner_optimizer" that one's state."""
        return {**super().state_dict(), _INNER: self.inner_optimizer.state_dict()}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume from what `state_dict` gave."""
        super().set_state_dict({key: value for key, value in state_dict.items() if key != _INNER})
        self.inner_optimizer.set_state_dict(state_dict[_INNER])

    load_state_dict = set_state_dict


class ModelAverage(ComposedOptimizer):
    """Keeps the mean of each parameter's recent values, one for each `step`, which `apply` puts in its place.

    The mean covers the present window and the one before. A window ends once it is ``min_average_window`` long, and
    also either ``max_average_window`` long or the share ``average_window_rate`` of all steps.
    """

    _state_kinds = ("sum_1", "sum_3", "num_accumulates", "old_num_accumulates", "num_updates")

    def __init__(
        self,
        average_window_rate: float,
        parameters: Parameters | None = None,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        name: str | None = None,
    ) -> None:
        if min_average_window > max_average_window:
            raise ValueError(f"ModelAverage: the least window, {min_average_window}, is above {max_average_window}.")
        super().__init__(0.0, parameters, None, None, name)
        self.average_window = average_window_rate
        self.min_average_window = min_average_window
        self.max_average_window = max_average_window
        self._originals: dict[Tensor, Tensor] = {}

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        return self._filled_state(param, 0, 0) + _counters(3)

    def _append_optimize_op(self, block: Step, param_and_grad: tuple[Tensor, Tensor]) -> None:
        if getattr(param_and_grad[0], "do_model_average", None) is not False:
            super()._append_optimize_op(block, param_and_grad)

    def _rule(self, param: Tensor, value: Tensor, grad: Tensor, rate: float | Tensor, *state: Tensor) -> Update:
        total, count, steps = state[0] + value, state[2] + 1, state[4] + 1
        window = _ops.minimum(_ops.floor(_ops.item(steps) * self.average_window), self.max_average_window)
        ends = _ops.item(count) >= _ops.maximum(window, self.min_average_window)
        sums = [_ops.where(ends, 0.0, total), _ops.where(ends, total, state[1])]
        counts = [_ops.where(ends, 0, count), _ops.where(ends, count, state[3]), steps]
        return _ops.full([], 0, value.dtype), sums + counts

    @contextlib.contextmanager
    def apply(self, executor: object = None, need_restore: bool = True) -> Iterator[None]:
        """A context in which the parameters hold their means. Without ``need_restore`` they do until `restore`."""
        with at_build_time():
            for param, (present, before, count, count_before, _) in self._states.items():
                self._originals.setdefault(param, _ops.assign(param.detach()))
                _ops.set_value_(param, ((present + before) / _ops.item(count + count_before)).astype(param.dtype))
        try:
            yield
        finally:
            if need_restore:
                self.restore()

    def restore(self, executor: object = None) -> None:
        """Give the parameters back the values that they had before `apply`."""
        with at_build_time():
            while self._originals:
                _ops.set_value_(*self._originals.popitem())

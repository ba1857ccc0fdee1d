"""The base of optimizers whose step is written in ordinary operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from sampan import _ops
from sampan._core import Tensor
from sampan.autograd import no_grad
from sampan.optimizer._arguments import Group
from sampan.optimizer.optimizer import Optimizer, working_dtype

# What to subtract from a parameter, and its new state.
Update: TypeAlias = tuple[Tensor, list[Tensor]]


class ComposedOptimizer(Optimizer):
    """A subclass names its settings, which a group may override, and defines `_rule`."""

    _setting_names: tuple[str, ...] = ()

    def _configure(self, **settings: Any) -> None:
        self._setting_names = tuple(settings)
        for name, value in settings.items():
            setattr(self, f"_{name}", value)
        for group in self._every_setting():
            for name, value in self._settings(group).items():
                if value is None or not value >= 0 or (name in ("beta1", "beta2") and value >= 1):
                    allowed = "in [0, 1)" if name.startswith("beta") else "0 or more"
                    raise ValueError(f"{type(self).__name__}: {name} must be {allowed}, but is {value}.")

    def _settings(self, group: Group) -> dict[str, Any]:
        settings = {name: group.get(name, getattr(self, f"_{name}")) for name in self._setting_names}
        return {name: float(value) if isinstance(value, Tensor) else value for name, value in settings.items()}

    def _filled_state(self, param: Tensor, *values: float) -> list[Tensor]:
        return [_ops.full(param.shape, value, working_dtype(param)) for value in values]

    def _update(
        self,
        param: Tensor,
        target: Tensor,
        grad: Tensor,
        learning_rate: float | Tensor,
        l2: float,
        state: list[Tensor],
        settings: dict[str, Any],
    ) -> None:
        with no_grad():
            value = target.astype(working_dtype(param))
            grad = grad.astype(value.dtype)
            if l2:
                grad = grad + value * l2
            change, new_state = self._rule(param, value, grad, learning_rate, *state, **settings)
            for old, new in zip([target, *state], [value - change, *new_state], strict=True):
                if new is not old:
                    _ops.set_value_(old, new.astype(old.dtype))

    def _rule(self, *arguments: Any, **settings: Any) -> tuple[Tensor, Sequence[Tensor]]:
        """From (parameter, its value, gradient, learning rate, *state): what to subtract, and the new state."""
        raise NotImplementedError


def decayed(average: Tensor, sample: Tensor, decay: float) -> Tensor:
    """A running average after one more sample."""
    return _ops.lerp(sample, average, decay)

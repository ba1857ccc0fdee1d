"""Scaling the loss, so that small gradients survive in float16."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import Any

import numpy as np

from sampan import _ops
from sampan._core import Tensor
from sampan.autograd import no_grad
from sampan.framework.dtype import float32
from sampan.tensor._precision import widened

__all__ = ["AmpScaler", "GradScaler", "OptimizerState"]

_SETTINGS = ("incr_ratio", "decr_ratio", "incr_every_n_steps", "decr_every_n_nan_or_inf", "use_dynamic_loss_scaling")
_COUNTS = ("incr_count", "decr_count")


class OptimizerState(enum.Enum):
    """How far an optimizer has come since the scaler's last update."""

    INIT = 0
    UNSCALED = 1
    STEPPED = 2


class AmpScaler:
    """Multiplies the loss by a factor, divides the gradients by it, and skips a step whose gradients are not finite.

    The factor is multiplied by ``incr_ratio`` after ``incr_every_n_steps`` good steps in a row, and by ``decr_ratio``
    after ``decr_every_n_nan_or_inf`` skipped ones. A scaler that is not enabled passes everything through.
    """

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 32768.0,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 1000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        self._enable = enable
        self._use_dynamic_loss_scaling = enable and use_dynamic_loss_scaling
        self._scale = _ops.full([1], 1.0, float32)
        self.set_init_loss_scaling(init_loss_scaling if enable else 1.0)
        self.set_incr_ratio(incr_ratio)
        self.set_decr_ratio(decr_ratio)
        self._incr_every_n_steps = incr_every_n_steps
        self._decr_every_n_nan_or_inf = decr_every_n_nan_or_inf
        self._incr_count = self._decr_count = 0
        # Paddle's names, which training loops read. The second tells whether the last step was skipped.
        self._found_inf = self._cache_found_inf = False
        self._progress: dict[Any, OptimizerState] = {}
        self._overflowed: set[Any] = set()

    def scale(self, var: Tensor) -> Tensor:
        """``var`` times the factor, in float32 if it had less."""
        if not isinstance(var, Tensor):
            raise TypeError(f"scale takes a Tensor, but got {type(var).__name__}.")
        return widened(var) * _ops.reshape(self._scale, []) if self._enable else var

    def _unscale(self, optimizer: Any) -> None:
        state = self._progress.get(optimizer, OptimizerState.INIT)
        if state is not OptimizerState.INIT:
            done = "unscale_" if state is OptimizerState.UNSCALED else "step"
            raise RuntimeError(f"{done}() has already been called on this optimizer since the last update().")
        factor = 1 / float(self._scale)
        with no_grad():
            grads = [grad for param in dict.fromkeys(optimizer._params()) if (grad := param._stored_grad) is not None]
            are_finite = [_ops.all(_ops.isfinite(_ops.assign_(grad, widened(grad) * factor))) for grad in grads]
            if are_finite and not _ops.all(_ops.stack(are_finite, 0)):  # one wait for a GPU, not one for each
                self._overflowed.add(optimizer)
        self._found_inf = bool(self._overflowed)
        self._progress[optimizer] = OptimizerState.UNSCALED

    def _begin_step(self, optimizer: Any) -> bool:
        """Whether the optimizer is to take its step."""
        if not self._enable:
            return True
        if self._progress.get(optimizer) is not OptimizerState.UNSCALED:
            self._unscale(optimizer)
        self._progress[optimizer] = OptimizerState.STEPPED
        self._cache_found_inf = optimizer in self._overflowed
        if not self._use_dynamic_loss_scaling:  # there is nothing to update, and no update need follow
            self._update()
        return not self._cache_found_inf

    def _update(self) -> None:
        if self._use_dynamic_loss_scaling:
            self._decr_count = self._decr_count + 1 if self._overflowed else 0
            self._incr_count = 0 if self._overflowed else self._incr_count + 1
            if self._overflowed and self._decr_count >= self._decr_every_n_nan_or_inf:
                self._decr_count = 0
                self._rescale(self._decr_ratio)
            elif not self._overflowed and self._incr_count >= self._incr_every_n_steps:
                self._incr_count = 0
                self._rescale(self._incr_ratio)
        self._progress.clear()
        self._overflowed.clear()

    def _rescale(self, ratio: float) -> None:
        # Neither zero nor infinity could ever be left again.
        if 0 < float(scale := self._scale * ratio) < np.inf:
            _ops.assign_(self._scale, scale)

    def minimize(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients, call ``optimizer.minimize`` if they are finite, and update the factor."""
        result = optimizer.minimize(*args, **kwargs) if self._begin_step(optimizer) else (None, None)
        self._update()
        return result

    def is_enable(self) -> bool:
        """Whether the loss is scaled."""
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Whether the factor changes."""
        return self._use_dynamic_loss_scaling

    def get_init_loss_scaling(self) -> float:
        """The factor that the scaler started from."""
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Start again from this factor."""
        if not new_init_loss_scaling > 0:
            raise ValueError(f"The loss scaling must be positive, but is {new_init_loss_scaling}.")
        self._init_loss_scaling = new_init_loss_scaling
        _ops.assign_(self._scale, float(new_init_loss_scaling))

    def get_incr_ratio(self) -> float:
        """By how much the factor grows."""
        return self._incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        """Set by how much the factor grows."""
        if not new_incr_ratio > 1:
            raise AssertionError(f"incr_ratio must be above 1, but is {new_incr_ratio}.")
        self._incr_ratio = new_incr_ratio

    def get_decr_ratio(self) -> float:
        """By how much the factor shrinks."""
        return self._decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        """Set by how much the factor shrinks."""
        if not new_decr_ratio < 1:
            raise AssertionError(f"decr_ratio must be below 1, but is {new_decr_ratio}.")
        self._decr_ratio = new_decr_ratio

    def get_incr_every_n_steps(self) -> int:
        """After how many good steps the factor grows."""
        return self._incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        """Set after how many good steps the factor grows."""
        self._incr_every_n_steps = new_incr_every_n_steps

    def get_decr_every_n_nan_or_inf(self) -> int:
        """After how many skipped steps the factor shrinks."""
        return self._decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        """Set after how many skipped steps the factor shrinks."""
        self._decr_every_n_nan_or_inf = new_decr_every_n_nan_or_inf

    def state_dict(self) -> dict[str, Any]:
        """The factor, the settings and the counts; nothing if the scaler is not enabled."""
        if not self._enable:
            return {}
        return {"scale": self._scale.numpy().copy(), **{key: getattr(self, f"_{key}") for key in _SETTINGS + _COUNTS}}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume from what `state_dict` gave. A scaler that was not enabled left nothing, which changes nothing."""
        if not self._enable or not state_dict:
            return
        values = {f"_{key}": state_dict[key] for key in _SETTINGS + _COUNTS}
        self.set_init_loss_scaling(np.asarray(state_dict["scale"]).item())
        vars(self).update(values)


class GradScaler(AmpScaler):
    """`AmpScaler`, with the parts of a step as calls of their own: `unscale_` if wanted, then `step`, then `update`."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 65536.0,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        counts = incr_every_n_steps, decr_every_n_nan_or_inf
        super().__init__(enable, init_loss_scaling, incr_ratio, decr_ratio, *counts, use_dynamic_loss_scaling)

    def unscale_(self, optimizer: Any) -> None:
        """Divide the optimizer's gradients by the factor now, as before clipping them. `step` then does not."""
        if self._enable:
            self._unscale(optimizer)

    def step(self, optimizer: Any) -> None:
        """Unscale the gradients, and call ``optimizer.step`` if they are finite."""
        if self._begin_step(optimizer):
            optimizer.step()

    def update(self) -> None:
        """Adjust the factor, once all optimizers have had their `step`."""
        self._update()

"""Bounds on gradients, for an optimizer's ``grad_clip``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from sampan import _ops
from sampan._core import Tensor
from sampan.autograd import no_grad

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

_Pairs: TypeAlias = list[tuple[Tensor, Tensor]]


def _is_clipped(param: Tensor) -> bool:
    return getattr(param, "need_clip", True)


def _shrinkage(squared_norm: Tensor, clip_norm: float) -> Tensor:
    """The factor that brings a norm down to ``clip_norm``, or 1 if it is within that."""
    norm = _ops.sqrt(squared_norm)
    return _ops.where(norm <= clip_norm, 1.0, clip_norm / norm)


class ClipGradBase:
    """Maps (parameter, gradient) pairs to clipped ones. A parameter whose ``need_clip`` is false is left out of it."""

    def __call__(self, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> _Pairs:
        with no_grad():
            return self._dygraph_clip([(param, grad) for param, grad in params_grads if grad is not None])

    # Paddle's name for it, which subclasses in the wild override.
    def _dygraph_clip(self, params_grads: _Pairs) -> _Pairs:
        raise NotImplementedError(f"{type(self).__name__} must define _dygraph_clip.")


GradientClipBase = ClipGradBase


class ClipGradByValue(ClipGradBase):
    """Hold each element to ``[min, max]``. ``min`` is ``-max`` by default."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max = float(max)
        self.min = -self.max if min is None else float(min)
        if self.min > self.max:
            raise ValueError(f"ClipGradByValue: min is {self.min}, which is above max, {self.max}.")

    def __str__(self) -> str:
        return f"Clip Gradient By Value, min = {self.min:f}, max={self.max:f}"

    def _dygraph_clip(self, params_grads: _Pairs) -> _Pairs:
        return [
            (param, _ops.clip(grad, self.min, self.max) if _is_clipped(param) else grad) for param, grad in params_grads
        ]


class ClipGradByNorm(ClipGradBase):
    """Scale down each gradient whose own L2 norm is above ``clip_norm``."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = float(clip_norm)

    def __str__(self) -> str:
        return f"Gradient Clip By Norm, clip_norm={self.clip_norm:f}"

    def _dygraph_clip(self, params_grads: _Pairs) -> _Pairs:
        return [(param, self._scaled(grad) if _is_clipped(param) else grad) for param, grad in params_grads]

    def _scaled(self, grad: Tensor) -> Tensor:
        return (grad * _shrinkage(_ops.squared_l2_norm(grad), self.clip_norm)).astype(grad.dtype)


class ClipGradByGlobalNorm(ClipGradBase):
    """Scale all gradients by one factor, in place, if their joint L2 norm is above ``clip_norm``.

    ``auto_skip_clip`` is a hint about speed in Paddle, and changes no result.
    """

    def __init__(self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False) -> None:
        self.clip_norm = float(clip_norm)
        self.group_name = group_name
        self.auto_skip_clip = auto_skip_clip

    def __str__(self) -> str:
        return f"Gradient Clip By GlobalNorm, global_norm={self.clip_norm:f}"

    def _dygraph_clip(self, params_grads: _Pairs) -> _Pairs:
        grads = [grad for param, grad in params_grads if _is_clipped(param)]
        if grads:
            squares = [_ops.squared_l2_norm(grad) for grad in grads]
            factor = _shrinkage(sum(squares[1:], squares[0]), self.clip_norm)
            for grad in grads:
                if grad.dtype == factor.dtype:
                    _ops.multiply_(grad, factor)
                else:
                    _ops.assign_(grad, grad * factor)
        return params_grads

"""Clipping the gradients that ``backward`` has left, in place."""

from __future__ import annotations

import math
from collections.abc import Iterable

import sampan
from sampan import _ops
from sampan._core import Tensor
from sampan.autograd import no_grad
from sampan.framework.dtype import float32
from sampan.tensor._precision import widened


def _gradients_of(parameters: Iterable[Tensor] | Tensor) -> list[Tensor]:
    listed = [parameters] if isinstance(parameters, Tensor) else dict.fromkeys(parameters)
    return [grad for parameter in listed if (grad := parameter._stored_grad) is not None]


def _norm(x: Tensor, order: float) -> Tensor:
    if order == 2:
        return _ops.sqrt(_ops.squared_l2_norm(x))
    norm: Tensor = sampan.linalg.norm(_ops.reshape(widened(x), [-1]), order)
    return norm


def clip_grad_norm_(
    parameters: Iterable[Tensor] | Tensor, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> Tensor:
    """Scale the gradients by one factor so that their joint norm is at most ``max_norm``. Return the norm they had."""
    grads = [grad for grad in _gradients_of(parameters) if grad.size]
    if not grads:
        return _ops.full([], 0, float32)
    norms = [_norm(grad.detach(), float(norm_type)) for grad in grads]
    widest = max((norm.dtype for norm in norms), key=lambda dtype: dtype != float32)
    total = _norm(_ops.stack([norm.astype(widest) for norm in norms], 0), float(norm_type))
    if error_if_nonfinite and not math.isfinite(total):
        raise RuntimeError(f"The gradients' norm of order {norm_type} is {float(total)}, so they cannot be clipped.")
    factor = _ops.minimum(float(max_norm) / (total + 1e-6), 1.0)
    with no_grad():
        for grad in grads:
            _ops.assign_(grad, widened(grad) * factor)
    return total


def clip_grad_value_(parameters: Iterable[Tensor] | Tensor, clip_value: float) -> None:
    """Hold each element of the gradients to ``[-clip_value, clip_value]``."""
    if clip_value < 0:
        raise ValueError(f"clip_grad_value_: clip_value must not be negative, but is {clip_value}.")
    with no_grad():
        for grad in _gradients_of(parameters):
            _ops.clip_(grad, -float(clip_value), float(clip_value))

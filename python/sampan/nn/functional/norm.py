"""Normalisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import bfloat16, float16

__all__ = ["batch_norm", "layer_norm", "normalize"]

_CHANNEL_AXES = {"NC": 1, "NCL": 1, "NCHW": 1, "NCDHW": 1, "NLC": -1, "NHWC": -1, "NDHWC": -1}


def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-05,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """``(x - mean) / sqrt(variance + epsilon) * weight + bias``, with statistics for each channel.

    In training they are the batch's mean and biased variance, and each running one becomes
    ``momentum * running + (1 - momentum) * batch``. Otherwise they are the running ones. ``use_global_stats``, if not
    None, chooses the running ones or the batch's whatever ``training`` says.
    """
    axis = _CHANNEL_AXES.get(data_format)
    if axis is None:
        raise ValueError(f"batch_norm: data_format must be one of {list(_CHANNEL_AXES)}, but is {data_format!r}.")
    if not training if use_global_stats is None else use_global_stats:
        return _ops.batch_norm(x, running_mean, running_var, weight, bias, epsilon, axis)
    out, mean, variance, _, _ = _ops.batch_norm_training(
        x, running_mean, running_var, weight, bias, epsilon, axis, momentum
    )
    _ops.set_value_(running_mean, mean)
    _ops.set_value_(running_var, variance)
    return out


@aliases(x="input", epsilon="eps")
def layer_norm(
    x: Tensor,
    normalized_shape: int | Tensor | Sequence[int | Tensor],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-05,
    name: str | None = None,
) -> Tensor:
    """``(x - mean) / sqrt(variance + epsilon) * weight + bias`` over the last axes, of sizes ``normalized_shape``."""
    sizes: Any = normalized_shape if isinstance(normalized_shape, (list, tuple)) else [normalized_shape]
    return _ops.layer_norm(x, sizes, weight, bias, epsilon)


def _norm(x: Tensor, p: float, axis: int) -> Tensor:
    if math.isinf(p):
        return (_ops.max if p > 0 else _ops.min)(abs(x), axis, True)
    if p == 0:
        return _ops.sum((x != 0).astype(x.dtype), axis, True)
    total = _ops.sum(x * x if p == 2 else abs(x) ** p, axis, True)
    # The root has no slope at zero, and a zero vector must still get a gradient.
    vanishes = total == 0
    return _ops.where(vanishes, 0.0, _ops.where(vanishes, 1.0, total) ** (1 / p))


@aliases(x="input", axis="dim", epsilon="eps")
def normalize(
    x: Tensor, p: float = 2, axis: int = 1, epsilon: float = 1e-12, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``x / max(norm, epsilon)``, where ``norm`` is the ``p``-norm along ``axis``."""
    # Neither the squares nor the default epsilon fit in float16.
    wide = x.astype("float32") if x.dtype in (float16, bfloat16) else x
    result = wide / _ops.maximum(_norm(wide, p, axis), epsilon)
    return write_out(result if wide is x else result.astype(x.dtype), out)

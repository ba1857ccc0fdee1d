"""Normalisation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.nn.functional._torch_order import or_torch_order
from sampan.nn.functional.distance import vector_norm
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.tensor._sizes import as_list

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "normalize", "rms_norm"]


_CHANNEL_AXES = {"NC": 1, "NCL": 1, "NCHW": 1, "NCDHW": 1, "NLC": -1, "NHWC": -1, "NDHWC": -1}


def channel_axis(function: str, data_format: str) -> int:
    if data_format not in _CHANNEL_AXES:
        raise ValueError(f"{function}: data_format must be one of {list(_CHANNEL_AXES)}, but is {data_format!r}.")
    return _CHANNEL_AXES[data_format]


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
    axis = channel_axis("batch_norm", data_format)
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


@aliases(x="input", axis="dim", epsilon="eps")
def normalize(
    x: Tensor, p: float = 2, axis: int = 1, epsilon: float = 1e-12, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``x / max(norm, epsilon)``, where ``norm`` is the ``p``-norm along ``axis``."""
    # Neither the squares nor the default epsilon fit in float16.
    wide = widened(x)
    result = wide / _ops.maximum(vector_norm(wide, p, axis, True), epsilon)
    return write_out(narrowed(result, x), out)


@aliases(x="input", epsilon="eps")
@or_torch_order(2, Tensor, "weight", "bias", "epsilon")
def group_norm(
    x: Tensor,
    num_groups: int,
    epsilon: float = 1e-05,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardise each sample's ``num_groups`` runs of channels, then scale and shift each channel."""
    return _ops.group_norm(x, num_groups, weight, bias, epsilon, channel_axis("group_norm", data_format) == -1)[0]


def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-05,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """`group_norm` with a group for each channel.

    It always uses the statistics of ``x``: Paddle has retired the running ones, ``use_input_stats`` and ``momentum``.
    """
    axis = channel_axis("instance_norm", data_format)
    if x.ndim < 2:
        raise ValueError(
            "(InvalidArgument) "
            f"instance_norm: x needs a batch axis and a channel axis, but its shape is {list(x.shape)}."
        )
    return _ops.group_norm(x, dims_of(x)[axis], weight, bias, eps, axis == -1)[0]


def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 0.0001,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """``x / (k + alpha * mean(x ** 2)) ** beta``, the mean being over ``size`` channels around each, zeros beyond."""
    axis = channel_axis("local_response_norm", data_format)
    if x.ndim < 3:
        raise ValueError(f"local_response_norm: x must have at least 3 dimensions, but its shape is {list(x.shape)}.")
    wide = widened(x)
    # Pooling along axis 1 of [outer, channels, inner].
    lines = _ops.flatten(wide, 2, -1) if axis == 1 else _ops.unsqueeze(_ops.flatten(wide, 0, -2), 2)
    means = _ops.avg_pool(lines * lines, [size], [1], [size // 2, (size - 1) // 2], "floor", True, False)
    return narrowed(wide * _ops.scale(_ops.reshape(means, dims_of(x)), alpha, k) ** -beta, x)


def rms_norm(
    input: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    eps: float = 1e-05,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """``input * scale * weight`` and each row's ``scale = 1 / sqrt(mean(input ** 2) + eps)``, over the last axes."""
    sizes = as_list(normalized_shape)
    check_sizes(
        len(sizes) > 0 and same_shape(dims_of(input)[-len(sizes) :], sizes),
        "rms_norm: the input's shape must end in normalized_shape {}, but is {}.",
        sizes,
        dims_of(input),
    )
    wide = widened(input)
    scale = _ops.rsqrt(_ops.mean(wide * wide, list(range(-len(sizes), 0)), True) + eps)
    out = wide * scale if weight is None else wide * scale * _ops.reshape(widened(weight), sizes)
    return narrowed(out, input), _ops.flatten(scale.detach())

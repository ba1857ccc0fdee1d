"""Activation functions."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DTypeLike, as_dtype
from sampan.framework.mode import only_in_training
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._size_checks import broadcasts_to, check_sizes
from sampan.tensor._sizes import is_exactly, may_be
from sampan.tensor._twins import update
from sampan.tensor.manipulation import chunk
from sampan.tensor.ops import sigmoid, tanh, tanh_
from sampan.tensor.random import uniform

__all__ = [
    "celu",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_sigmoid",
    "log_softmax",
    "logsigmoid",
    "maxout",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "selu",
    "sigmoid",
    "silu",
    "softmax",
    "softmax_",
    "softplus",
    "softshrink",
    "softsign",
    "swiglu",
    "swish",
    "tanh",
    "tanh_",
    "tanhshrink",
    "thresholded_relu",
    "thresholded_relu_",
]


def relu(x: Tensor, name: str | None = None) -> Tensor:
    """``max(x, 0)``."""
    return _ops.relu(x)


def relu_(x: Tensor, name: str | None = None) -> Tensor:
    """``relu``, written into ``x``, which is returned."""
    return _ops.relu_(x)


def relu6(x: Tensor, name: str | None = None) -> Tensor:
    """``x`` held within ``[0, 6]``."""
    return _ops.hardtanh(x, 0.0, 6.0)


def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """``x``, times ``negative_slope`` where it is negative."""
    return _ops.leaky_relu(x, negative_slope)


def leaky_relu_(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """``leaky_relu``, written into ``x``, which is returned."""
    return _ops.leaky_relu_(x, negative_slope)


def prelu(x: Tensor, weight: Tensor, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """``leaky_relu`` with a learned slope: one for all, or one for each channel."""
    if data_format not in ("NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC"):
        raise ValueError(f"prelu: data_format must be such as 'NCHW' or 'NHWC', but got {data_format!r}.")
    slopes, sizes = dims_of(weight), dims_of(x)
    if not slopes or (len(slopes) == 1 and is_exactly(slopes[0], 1)):
        return _ops.prelu(x, _ops.reshape(weight, []))
    axis = 1 if data_format[1] == "C" else len(sizes) - 1
    check_sizes(
        len(slopes) == 1 and len(sizes) >= 2 and broadcasts_to(slopes, [sizes[axis]]),
        "prelu: weight has shape {}, but needs one element, or one for each channel of x, which has shape {} read "
        "as {}.",
        slopes,
        sizes,
        data_format,
        error=AssertionError,
    )
    return _ops.prelu(x, _ops.reshape(weight, [*slopes, *[1] * (len(sizes) - 1 - axis)]))


def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """``x`` where it is positive, and ``alpha * (exp(x) - 1)`` elsewhere."""
    return _ops.elu(x, alpha, 1.0, 1.0)


def elu_(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """``elu``, written into ``x``, which is returned."""
    return _ops.elu_(x, alpha, 1.0, 1.0)


def selu(
    x: Tensor, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str | None = None
) -> Tensor:
    """``scale * elu(x, alpha)``."""
    if scale <= 1 or alpha < 0:
        raise ValueError(f"selu: scale must exceed 1 and alpha must not be negative, but they are {scale} and {alpha}.")
    return _ops.elu(x, alpha, 1.0, scale)


def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """``x`` where it is positive, and ``alpha * (exp(x / alpha) - 1)`` elsewhere."""
    if alpha == 0:
        raise ZeroDivisionError("celu: alpha must not be zero.")
    return _ops.elu(x, alpha, 1 / alpha, 1.0)


@aliases(x="input")
def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    """``x`` times the normal distribution function, or its ``tanh`` approximation if asked."""
    if isinstance(approximate, str):
        if approximate not in ("none", "tanh"):
            raise ValueError(
                f"(InvalidArgument) gelu: approximate must be a bool, 'none' or 'tanh', but got {approximate!r}."
            )
        approximate = approximate == "tanh"
    return _ops.gelu_tanh(x) if approximate else _ops.gelu(x)


@aliases(x="input")
def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    """``x * sigmoid(x)``."""
    return _ops.silu_(x) if inplace else _ops.silu(x)


def swish(x: Tensor, name: str | None = None) -> Tensor:
    """``x * sigmoid(x)``."""
    return _ops.silu(x)


def mish(x: Tensor, name: str | None = None) -> Tensor:
    """``x * tanh(softplus(x))``."""
    return _ops.mish(x)


def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    """``x * relu6(x + 3) / 6``."""
    return _ops.hardswish(x)


def hardsigmoid(x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None) -> Tensor:
    """``x * slope + offset``, held within ``[0, 1]``."""
    return _ops.hardsigmoid(x, slope, offset)


def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """``x`` held within ``[min, max]``."""
    return _ops.hardtanh(x, min, max)


def hardtanh_(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """``hardtanh``, written into ``x``, which is returned."""
    return _ops.hardtanh_(x, min, max)


@aliases(x="input", threshold="lambd")
def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """Zero where ``abs(x) < threshold``, and ``x`` elsewhere."""
    return _ops.where(_ops.abs(x) < threshold, 0, x)


@aliases(x="input", threshold="lambd")
def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """``x`` moved toward zero by ``threshold``, but not past it."""
    if threshold < 0:
        raise ValueError(f"softshrink: threshold must not be negative, but is {threshold}.")
    return x - _ops.clip(x, -threshold, threshold)


def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    """``x - tanh(x)``."""
    return narrowed(widened(x) - _ops.tanh(widened(x)), x)


def thresholded_relu(x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> Tensor:
    """``x`` where it exceeds ``threshold``, and ``value`` elsewhere."""
    return _ops.where(x <= threshold, value, x)


def thresholded_relu_(x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> Tensor:
    """``thresholded_relu``, written into ``x``, which is returned."""
    return update(x, lambda old: thresholded_relu(old, threshold, value))


@aliases(x="input")
def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    """``log(1 + exp(beta * x)) / beta``, or ``x`` where ``beta * x`` exceeds ``threshold``."""
    return _ops.softplus(x, beta, threshold)


def softsign(x: Tensor, name: str | None = None) -> Tensor:
    """``x / (1 + abs(x))``."""
    return x / (1 + _ops.abs(x))


@aliases(x="input")
def log_sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """``log(sigmoid(x))``, accurate also far from zero."""
    return _ops.softplus(x, -1.0, math.inf)


def rrelu(
    x: Tensor, lower: float = 0.125, upper: float = 0.3333333333333333, training: bool = True, name: str | None = None
) -> Tensor:
    """``leaky_relu`` with each slope drawn from ``[lower, upper]`` in training, and their average otherwise."""
    if not 0 <= lower <= upper <= 1:
        raise ValueError(f"rrelu: needs 0 <= lower <= upper <= 1, but they are {lower} and {upper}.")
    if not training:
        return _ops.leaky_relu(x, (lower + upper) / 2)
    drawn = _ops.prelu(x, uniform(dims_of(x), x.dtype, lower, upper))
    return only_in_training(drawn, lambda: rrelu(x, lower, upper, training=False))


def _halves(function: str, x: Tensor, axis: int) -> list[Tensor]:
    if not -x.ndim <= axis < x.ndim or not may_be(dims_of(x)[axis] % 2, 0):
        raise ValueError(
            f"(InvalidArgument) {function}: x has shape {list(x.shape)}, which cannot be halved along axis {axis}."
        )
    return chunk(x, 2, axis)


@aliases(x="input", axis="dim")
def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The first half of ``x`` along ``axis``, times the sigmoid of the second."""
    values, gates = _halves("glu", x, axis)
    return values * _ops.sigmoid(gates)


def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """``silu(x) * y``. Without ``y``, the two are the halves of ``x`` along its last axis."""
    gates, values = _halves("swiglu", x, -1) if y is None else (x, y)
    return _ops.silu(gates) * values


def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """The greatest of every ``groups`` neighbouring channels of a 4-D tensor."""
    if x.ndim != 4 or axis not in (1, 3, -1):
        raise ValueError(
            f"maxout: x must be 4-D and axis 1, 3 or -1, but the shape is {list(x.shape)} and axis is {axis}."
        )
    axis %= 4
    sizes = list(dims_of(x))
    check_sizes(
        groups >= 1 and sizes[axis] % groups == 0,
        "(InvalidArgument) maxout: groups={} does not divide the channels of shape {} along axis {}.",
        groups,
        dims_of(x),
        axis,
    )
    sizes[axis : axis + 1] = [sizes[axis] // groups, groups]
    return _ops.max(_ops.reshape(x, sizes), axis + 1)


@aliases(x="input", axis="dim")
def softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """``exp(x) / exp(x).sum(axis, keepdim=True)``, without overflow. ``x`` is first cast to ``dtype``, if given."""
    return write_out(_ops.softmax(x if dtype is None else x.astype(dtype), axis), out)


def softmax_(x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """`softmax`, written to ``x``, or to its cast if ``dtype`` is another."""
    target = x if dtype is None or as_dtype(dtype) == x.dtype else x.astype(dtype)
    _ops.softmax_(target, axis)
    return target


def log_softmax(x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """``log(softmax(x, axis))``, which stays finite where the softmax itself underflows."""
    return _ops.log_softmax(x if dtype is None else x.astype(dtype), axis)


def gumbel_softmax(
    x: Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Tensor:
    """``softmax((x + noise) / temperature)`` with Gumbel noise: a differentiable draw of a class from logits.

    With ``hard`` the result is one-hot, and has the gradient of the soft one.
    """
    if temperature <= 0:
        raise ValueError(f"(InvalidArgument) gumbel_softmax: temperature must be positive, but is {temperature}.")
    logits = widened(x)
    noise = -_ops.log(-_ops.log(_ops.maximum(uniform(dims_of(x), logits.dtype, 0.0, 1.0), 1e-20)))
    soft = _ops.softmax((logits + noise) / temperature, axis)
    if not hard:
        return narrowed(soft, x)
    chosen: Tensor | float = 1.0
    if x.ndim:
        chosen = _ops.put_along_axis(_ops.full(dims_of(x), 0, soft.dtype), _ops.argmax(soft, axis, True), 1.0, axis)
    return narrowed(soft - soft.detach() + chosen, x)


logsigmoid = log_sigmoid

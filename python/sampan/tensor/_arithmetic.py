"""Arithmetic on the matching elements of tensors, which broadcast against each other."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import is_complex, is_floating, is_integer
from sampan.tensor._precision import value_range
from sampan.tensor._size_checks import check_sizes, holds_one, same_shape
from sampan.tensor._sizes import has_one_element
from sampan.tensor._twins import Operand, binary_twin, method_named, update
from sampan.tensor.methods import tensor_method

__all__ = [
    "add",
    "add_n",
    "atan2",
    "clamp",
    "clip",
    "complex",
    "copysign",
    "copysign_",
    "div",
    "div_",
    "divide",
    "divide_",
    "floor_divide",
    "floor_divide_",
    "floor_mod",
    "floor_mod_",
    "fmax",
    "fmin",
    "heaviside",
    "hypot",
    "hypot_",
    "increment",
    "lerp",
    "logaddexp",
    "maximum",
    "minimum",
    "mod",
    "mod_",
    "mul",
    "multiply",
    "multiply_",
    "pow",
    "pow_",
    "remainder",
    "remainder_",
    "scale",
    "sub",
    "sub_",
    "subtract",
    "subtract_",
    "true_divide",
]

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": _ops.relu,
    "sigmoid": _ops.sigmoid,
    "tanh": _ops.tanh,
    "softmax": lambda x: _ops.softmax(x, -1),
}


@tensor_method
@aliases(x="input", y="other")
def add(x: Tensor, y: Operand, name: str | None = None, *, alpha: float = 1, out: Tensor | None = None) -> Tensor:
    """``x + alpha * y``."""
    return write_out(_ops.add(x, y if alpha == 1 else y * alpha), out)


@tensor_method
@aliases(x="input", y="other")
def add_(x: Tensor, y: Operand, name: str | None = None, *, alpha: float = 1) -> Tensor:
    """``add``, written into ``x``, which is returned."""
    return _ops.add_(x, y if alpha == 1 else y * alpha)


@tensor_method
@aliases(x="input", y="other")
def subtract(x: Tensor, y: Operand, name: str | None = None, *, alpha: float = 1, out: Tensor | None = None) -> Tensor:
    """``x - alpha * y``."""
    return write_out(_ops.subtract(x, y if alpha == 1 else y * alpha), out)


@tensor_method
@aliases(x="input", y="other")
def subtract_(x: Tensor, y: Operand, name: str | None = None, *, alpha: float = 1) -> Tensor:
    """``subtract``, written into ``x``, which is returned."""
    return _ops.subtract_(x, y if alpha == 1 else y * alpha)


@tensor_method
@aliases(x="input", y="other")
def multiply(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x * y``."""
    return write_out(_ops.multiply(x, y), out)


def _division(rounding_mode: str | None, *operators: Callable[..., Tensor]) -> Callable[..., Tensor]:
    modes = (None, "trunc", "floor")
    if rounding_mode not in modes:
        raise ValueError(f"divide: rounding_mode must be one of {modes}, but got {rounding_mode!r}.")
    return operators[modes.index(rounding_mode)]


@tensor_method
@aliases(x="input", y="other")
def divide(
    x: Tensor, y: Operand, name: str | None = None, *, rounding_mode: str | None = None, out: Tensor | None = None
) -> Tensor:
    """``x / y``, which is floating unless ``rounding_mode`` is ``"trunc"`` or ``"floor"``."""
    return write_out(_division(rounding_mode, _ops.divide, _ops.truncate_divide, _ops.floor_divide)(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def divide_(x: Tensor, y: Operand, name: str | None = None, *, rounding_mode: str | None = None) -> Tensor:
    """``divide``, written into ``x``, which is returned."""
    return _division(rounding_mode, _ops.divide_, _ops.truncate_divide_, _ops.floor_divide_)(x, y)


@tensor_method
def true_divide(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """``input / other``."""
    return write_out(_ops.divide(input, other), out)


@tensor_method
@aliases(x="input", y="other")
def floor_divide(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x // y``, rounded down as in Python."""
    return write_out(_ops.floor_divide(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def remainder(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x % y``, which has the sign of ``y`` as in Python."""
    return write_out(_ops.remainder(x, y), out)


@tensor_method
@aliases(x="input", y="exponent")
def pow(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x ** y``. An integer to a negative power is rounded toward zero."""
    return write_out(_ops.pow(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def maximum(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The greater of each pair; NaN if either is."""
    return write_out(_ops.maximum(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def minimum(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The lesser of each pair; NaN if either is."""
    return write_out(_ops.minimum(x, y), out)


@tensor_method
def atan2(x: Tensor, y: Operand, name: str | None = None) -> Tensor:
    """The angle of the point ``(y, x)``, in radians."""
    if is_integer(x.dtype) and isinstance(y, Tensor) and y.dtype == x.dtype:
        x, y = _ops.cast(x, "float64"), _ops.cast(y, "float64")
    return _ops.atan2(x, y)


@tensor_method
def hypot(x: Tensor, y: Operand, name: str | None = None) -> Tensor:
    """``sqrt(x**2 + y**2)``, without overflow on the way."""
    return _ops.hypot(x, y)


@tensor_method
def logaddexp(x: Tensor, y: Operand, name: str | None = None) -> Tensor:
    """``log(exp(x) + exp(y))``, without overflow on the way."""
    return _ops.logaddexp(x, y)


@tensor_method
def copysign(x: Tensor, y: Operand, name: str | None = None) -> Tensor:
    """The magnitude of ``x`` with the sign of ``y``."""
    return _ops.copysign(x, y)


@tensor_method
def fmax(x: Tensor, y: Operand, name: str | None = None) -> Tensor:
    """The greater of each pair, passing over a NaN."""
    return _ops.where(_ops.logical_or(x >= y, _ops.isnan(y)), x, y)


@tensor_method
def fmin(x: Tensor, y: Operand, name: str | None = None) -> Tensor:
    """The lesser of each pair, passing over a NaN."""
    return _ops.where(_ops.logical_or(x <= y, _ops.isnan(y)), x, y)


@tensor_method
def heaviside(x: Tensor, y: Operand, name: str | None = None) -> Tensor:
    """One where ``x`` is positive, ``y`` where it is zero, and zero elsewhere."""
    return _ops.where(x == 0, y, _ops.where(x > 0, _ops.sign(x), 0))


def complex(real: Tensor, imag: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``real + 1j * imag``."""
    return write_out(_ops.complex(real, imag), out)


@tensor_method
def lerp(x: Tensor, y: Tensor, weight: Tensor | float, name: str | None = None) -> Tensor:
    """``x + weight * (y - x)``."""
    return _ops.lerp(x, y, weight)


@tensor_method
def lerp_(x: Tensor, y: Tensor, weight: Tensor | float, name: str | None = None) -> Tensor:
    """``lerp``, written into ``x``, which is returned."""
    return _ops.lerp_(x, y, weight)


def _scalar(value: Tensor | float) -> Tensor | float:
    """A tensor with one element stands for that element, whatever its shape."""
    return _ops.reshape(value, []) if isinstance(value, Tensor) and value.ndim and has_one_element(value) else value


def _scale_terms(x: Tensor, scale: Tensor | float, bias: float, bias_after_scale: bool) -> tuple[Operand, Operand]:
    factor: Operand = _scalar(scale)
    offset: Operand = bias
    if isinstance(factor, Tensor) or not (is_floating(x.dtype) or is_complex(x.dtype)):
        factor, offset = _ops.cast(factor, x.dtype), _ops.cast(offset, x.dtype)
    return factor, offset if bias_after_scale else offset * factor


def _activation(act: str) -> Callable[[Tensor], Tensor]:
    if act not in _ACTIVATIONS:
        raise ValueError(f"scale: act must be one of {', '.join(_ACTIVATIONS)}, but got {act!r}.")
    return _ACTIVATIONS[act]


@tensor_method
def scale(
    x: Tensor,
    scale: Tensor | float = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """``x * scale + bias``, or ``(x + bias) * scale``, in the dtype of ``x``; then the activation named ``act``."""
    result = _ops.scale(x, *_scale_terms(x, scale, bias, bias_after_scale))
    return result if act is None else _activation(act)(result)


@tensor_method
def scale_(
    x: Tensor,
    scale: Tensor | float = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """``scale``, written into ``x``, which is returned."""
    terms = _scale_terms(x, scale, bias, bias_after_scale)
    return _ops.scale_(x, *terms) if act is None else update(x, lambda old: _activation(act)(_ops.scale(old, *terms)))


@tensor_method
def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """Add ``value`` to the one element of ``x``, in place."""
    check_sizes(holds_one(dims_of(x)), "increment: x must have one element, but its shape is {}.", dims_of(x))
    return _ops.add_(x, _ops.cast(value, x.dtype))


def _clip_bounds(x: Tensor, low: Tensor | float | None, high: Tensor | float | None) -> list[Operand]:
    if (
        low is not None
        and high is not None
        and not isinstance(low, Tensor)
        and not isinstance(high, Tensor)
        and low > high
    ):
        raise ValueError(f"(InvalidArgument) clip: min must not exceed max, but they are {low} and {high}.")
    least, greatest = value_range(x.dtype)
    if is_integer(x.dtype) and any(
        isinstance(bound, float) or (isinstance(bound, Tensor) and is_floating(bound.dtype)) for bound in (low, high)
    ):
        least, greatest = -math.inf, math.inf
    # An integer bound outside the dtype's range would wrap.
    return [
        limit if bound is None else _scalar(bound) if isinstance(bound, Tensor) else min(max(bound, least), greatest)
        for bound, limit in ((low, least), (high, greatest))
    ]


@tensor_method
@aliases(x="input")
def clip(
    x: Tensor,
    min: Tensor | float | None = None,
    max: Tensor | float | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Hold each element within ``[min, max]``. A floating bound makes an integer tensor floating."""
    return write_out(_ops.clip(x, *_clip_bounds(x, min, max)), out)


@tensor_method
def clip_(
    x: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None, name: str | None = None
) -> Tensor:
    """``clip``, written into ``x``, which is returned."""
    return _ops.clip_(x, *_clip_bounds(x, min, max))


@tensor_method
def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    """The sum of tensors that have one shape. As in Paddle, ``[]`` and ``[1]`` count as one."""
    tensors = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    if not tensors:
        raise ValueError("(InvalidArgument) add_n: inputs must hold at least one tensor.")
    first = dims_of(tensors[0])
    for tensor in tensors[1:]:
        other = dims_of(tensor)
        check_sizes(
            same_shape(first or [1], other or [1]),
            "(InvalidArgument) add_n: the inputs must have one shape, but have {} and {}.",
            first,
            other,
        )
    return functools.reduce(_ops.add, tensors) if len(tensors) > 1 else _ops.assign(tensors[0])


copysign_ = binary_twin("copysign_", _ops.copysign_)
floor_divide_ = binary_twin("floor_divide_", _ops.floor_divide_)
hypot_ = binary_twin("hypot_", _ops.hypot_)
multiply_ = binary_twin("multiply_", _ops.multiply_)
pow_ = binary_twin("pow_", _ops.pow_)
remainder_ = binary_twin("remainder_", _ops.remainder_)

sub = method_named("sub", subtract)
sub_ = method_named("sub_", subtract_)
mul = method_named("mul", multiply)
mul_ = method_named("mul_", multiply_)
div = method_named("div", divide)
div_ = method_named("div_", divide_)
mod = method_named("mod", remainder)
mod_ = method_named("mod_", remainder_)
floor_mod = method_named("floor_mod", remainder)
floor_mod_ = method_named("floor_mod_", remainder_)
clamp = method_named("clamp", clip)
clamp_ = method_named("clamp_", clip_)

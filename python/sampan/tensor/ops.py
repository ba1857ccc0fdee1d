"""Functions of each element of one tensor."""

from __future__ import annotations

import builtins
import math
import sys

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import bool_, is_complex, is_floating
from sampan.tensor._call_forms import takes_out
from sampan.tensor._precision import LARGEST_FINITE, narrowed, widened
from sampan.tensor._twins import unary_twin, update
from sampan.tensor.methods import tensor_method

__all__ = [
    "abs",
    "abs_",
    "acos",
    "acos_",
    "acosh",
    "acosh_",
    "angle",
    "asin",
    "asin_",
    "asinh",
    "asinh_",
    "atan",
    "atan_",
    "atanh",
    "atanh_",
    "ceil",
    "conj",
    "cos",
    "cos_",
    "cosh",
    "cosh_",
    "deg2rad",
    "erf",
    "erf_",
    "exp",
    "expm1",
    "expm1_",
    "floor",
    "frac",
    "frac_",
    "imag",
    "log",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log10",
    "log10_",
    "log_",
    "logit",
    "logit_",
    "nan_to_num",
    "nan_to_num_",
    "neg",
    "neg_",
    "negative",
    "positive",
    "rad2deg",
    "real",
    "reciprocal",
    "round",
    "rsqrt",
    "sgn",
    "sigmoid",
    "sign",
    "sin",
    "sin_",
    "sinh",
    "sinh_",
    "sqrt",
    "square",
    "square_",
    "stanh",
    "tan",
    "tan_",
    "tanh",
    "tanh_",
    "trunc",
    "trunc_",
]


@tensor_method
@aliases(x="input")
def exp(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``e`` to the power ``x``."""
    return write_out(_ops.exp(x), out)


@tensor_method
@aliases(x="input")
def expm1(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``exp(x) - 1``, accurate near zero."""
    return write_out(_ops.expm1(x), out)


@tensor_method
@aliases(x="input")
def log(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The natural logarithm."""
    return write_out(_ops.log(x), out)


@tensor_method
@aliases(x="input")
def log2(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 2."""
    return write_out(_ops.log2(x), out)


@tensor_method
@aliases(x="input")
def log10(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 10."""
    return write_out(_ops.log10(x), out)


@tensor_method
@aliases(x="input")
def log1p(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``log(1 + x)``, accurate near zero."""
    return write_out(_ops.log1p(x), out)


@tensor_method
@aliases(x="input")
def sqrt(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The square root."""
    return write_out(_ops.sqrt(x), out)


@tensor_method
@aliases(x="input")
def rsqrt(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``1 / sqrt(x)``."""
    return write_out(_ops.rsqrt(x), out)


@tensor_method
def square(x: Tensor, name: str | None = None) -> Tensor:
    """``x * x``."""
    return _ops.square(x)


@tensor_method
def reciprocal(x: Tensor, name: str | None = None) -> Tensor:
    """``1 / x``."""
    return _ops.reciprocal(x)


@tensor_method
@aliases(x="input")
def sin(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The sine of an angle in radians."""
    return write_out(_ops.sin(x), out)


@tensor_method
@aliases(x="input")
def cos(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The cosine of an angle in radians."""
    return write_out(_ops.cos(x), out)


@tensor_method
def tan(x: Tensor, name: str | None = None) -> Tensor:
    """The tangent of an angle in radians."""
    return _ops.tan(x)


@tensor_method
@aliases(x="input")
@takes_out
def asin(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse sine, in radians."""
    return _ops.asin(x)


@tensor_method
@aliases(x="input")
def acos(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inverse cosine, in radians."""
    return write_out(_ops.acos(x), out)


@tensor_method
def atan(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse tangent, in radians."""
    return _ops.atan(x)


@tensor_method
@aliases(x="input")
def sinh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic sine."""
    return write_out(_ops.sinh(x), out)


@tensor_method
@aliases(x="input")
def cosh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic cosine."""
    return write_out(_ops.cosh(x), out)


@tensor_method
@aliases(x="input")
def tanh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic tangent."""
    return write_out(_ops.tanh(x), out)


@tensor_method
def asinh(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse hyperbolic sine."""
    return _ops.asinh(x)


@tensor_method
@aliases(x="input")
def acosh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic cosine."""
    return write_out(_ops.acosh(x), out)


@tensor_method
@aliases(x="input")
def atanh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic tangent."""
    return write_out(_ops.atanh(x), out)


@tensor_method
def erf(x: Tensor, name: str | None = None) -> Tensor:
    """The error function."""
    return _ops.erf(x)


@tensor_method
@aliases(x="input")
def sigmoid(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``1 / (1 + exp(-x))``."""
    return write_out(_ops.sigmoid(x), out)


@tensor_method
@aliases(x="input")
def abs(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The magnitude, which is real also for a complex ``x``."""
    return write_out(_ops.abs(x), out)


@tensor_method
@aliases(x="input")
def sign(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x / abs(x)``, and zero at zero."""
    return write_out(_ops.sign(x), out)


@tensor_method
@aliases(x="input")
def floor(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Round down."""
    return write_out(_ops.floor(x), out)


@tensor_method
@aliases(x="input")
def ceil(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Round up."""
    return write_out(_ops.ceil(x), out)


@tensor_method
def angle(x: Tensor, name: str | None = None) -> Tensor:
    """The argument of a complex number, in radians."""
    return _ops.angle(x)


@tensor_method
def imag(x: Tensor, name: str | None = None) -> Tensor:
    """The imaginary part of a complex tensor."""
    return _ops.imag(x)


@tensor_method
def trunc(input: Tensor, name: str | None = None) -> Tensor:
    """Round toward zero."""
    return _ops.trunc(input)


@tensor_method
def neg(x: Tensor, name: str | None = None) -> Tensor:
    """``-x``."""
    return _ops.negative(x)


@tensor_method
def sgn(x: Tensor, name: str | None = None) -> Tensor:
    """The same as ``sign``."""
    return _ops.sign(x)


@tensor_method
def negative(x: Tensor, name: str | None = None) -> Tensor:
    """``-x``, for any dtype but bool."""
    return _ops.negative(positive(x))


def positive(x: Tensor, name: str | None = None) -> Tensor:
    """``x`` itself, for any dtype but bool."""
    if x.dtype == bool_:
        raise TypeError("x must hold numbers, but has dtype bool; logical_not inverts a mask.")
    return x


@tensor_method
def conj(x: Tensor, name: str | None = None) -> Tensor:
    """The complex conjugate; a copy of a real ``x``."""
    return _ops.conj(x) if is_complex(x.dtype) else _ops.assign(x)


@tensor_method
def real(x: Tensor, name: str | None = None) -> Tensor:
    """A copy of the real part."""
    return _ops.real(x) if is_complex(x.dtype) else _ops.assign(x)


@tensor_method
@aliases(x="input")
def round(x: Tensor, decimals: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Round to ``decimals`` places, with ties to the even neighbour. Integers stay as they are."""
    if decimals == 0 or not (is_floating(x.dtype) or is_complex(x.dtype)):
        return write_out(_ops.round(x), out)
    wide = widened(x)
    # Multiplying and dividing by a whole power of ten rounds less than using its reciprocal.
    unit = 10.0 ** builtins.abs(decimals) if builtins.abs(decimals) <= sys.float_info.max_10_exp else math.inf
    if decimals > 0:
        rounded = _ops.round(wide * unit) / unit
    else:
        units = _ops.round(wide / unit)
        rounded = _ops.where(units == 0, units, units * unit)  # also for a unit beyond the dtype's range
    return write_out(_ops.where(_ops.isfinite(rounded), rounded, wide).astype(x.dtype), out)


@tensor_method
def round_(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """``round``, written into ``x``, which is returned."""
    return _ops.round_(x) if decimals == 0 else update(x, lambda old: round(old, decimals))


@tensor_method
@aliases(x="input")
def frac(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x - trunc(x)``."""
    return write_out(x - _ops.trunc(x), out)


@tensor_method
def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """``log(x / (1 - x))``, with ``x`` first held to ``[eps, 1 - eps]`` if ``eps`` is given."""
    p = _ops.clip(widened(x), eps, 1 - eps) if eps else widened(x)
    return narrowed(_ops.log(p) - _ops.log1p(-p), x)


@tensor_method
def logit_(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """``logit``, written into ``x``, which is returned."""
    return update(x, lambda old: logit(old, eps))


@tensor_method
def stanh(x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Tensor:
    """``scale_b * tanh(scale_a * x)``."""
    return _ops.tanh(x * scale_a) * scale_b


@tensor_method
def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    """Degrees as radians."""
    return x * (math.pi / 180)


@tensor_method
def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    """Radians as degrees."""
    return x * (180 / math.pi)


@tensor_method
def nan_to_num(
    x: Tensor, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, name: str | None = None
) -> Tensor:
    """Replace NaNs and infinities; by default the latter become the dtype's largest finite numbers."""
    if is_complex(x.dtype):
        return _ops.complex(*(nan_to_num(part, nan, posinf, neginf) for part in (_ops.real(x), _ops.imag(x))))
    if not is_floating(x.dtype):
        return _ops.assign(x)
    largest = LARGEST_FINITE[x.dtype]
    result = _ops.where(x == math.inf, largest if posinf is None else posinf, x)
    result = _ops.where(x == -math.inf, -largest if neginf is None else neginf, result)
    return _ops.where(_ops.isnan(x), nan, result)


@tensor_method
def nan_to_num_(
    x: Tensor, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, name: str | None = None
) -> Tensor:
    """``nan_to_num``, written into ``x``, which is returned."""
    return update(x, lambda old: nan_to_num(old, nan, posinf, neginf))


@tensor_method
def trunc_(input: Tensor, name: str | None = None) -> Tensor:
    """``trunc``, written into ``input``, which is returned."""
    return _ops.trunc_(input)


def erf_(x: Tensor, name: str | None = None) -> Tensor:
    """``erf``, written into ``x``, which is returned."""
    return _ops.erf_(x)


def expm1_(x: Tensor, name: str | None = None) -> Tensor:
    """``expm1``, written into ``x``, which is returned."""
    return _ops.expm1_(x)


abs_ = unary_twin("abs_", _ops.abs_)
acos_ = unary_twin("acos_", _ops.acos_)
acosh_ = unary_twin("acosh_", _ops.acosh_)
asin_ = unary_twin("asin_", _ops.asin_)
asinh_ = unary_twin("asinh_", _ops.asinh_)
atan_ = unary_twin("atan_", _ops.atan_)
atanh_ = unary_twin("atanh_", _ops.atanh_)
cos_ = unary_twin("cos_", _ops.cos_)
cosh_ = unary_twin("cosh_", _ops.cosh_)
log_ = unary_twin("log_", _ops.log_)
log10_ = unary_twin("log10_", _ops.log10_)
log1p_ = unary_twin("log1p_", _ops.log1p_)
log2_ = unary_twin("log2_", _ops.log2_)
sin_ = unary_twin("sin_", _ops.sin_)
sinh_ = unary_twin("sinh_", _ops.sinh_)
square_ = unary_twin("square_", _ops.square_)
tan_ = unary_twin("tan_", _ops.tan_)
tanh_ = unary_twin("tanh_", _ops.tanh_)
frac_ = unary_twin("frac_", lambda x: _ops.subtract_(x, _ops.trunc(x)))
neg_ = unary_twin("neg_", _ops.negative_)

# Paddle has these only as methods.
ceil_ = unary_twin("ceil_", _ops.ceil_)
exp_ = unary_twin("exp_", _ops.exp_)
floor_ = unary_twin("floor_", _ops.floor_)
reciprocal_ = unary_twin("reciprocal_", _ops.reciprocal_)
rsqrt_ = unary_twin("rsqrt_", _ops.rsqrt_)
sigmoid_ = unary_twin("sigmoid_", _ops.sigmoid_)
sqrt_ = unary_twin("sqrt_", _ops.sqrt_)

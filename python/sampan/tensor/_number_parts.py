"""Functions of how numbers are made up: their divisors, exponents and last bits."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor
from sampan.framework import dtype as dtypes
from sampan.framework.aliases import aliases, write_out
from sampan.tensor._twins import twin_of
from sampan.tensor.methods import tensor_method

__all__ = ["frexp", "gcd", "gcd_", "lcm", "lcm_", "ldexp", "ldexp_", "nextafter", "polar"]

_BITS = {
    dtypes.float16: dtypes.int16,
    dtypes.bfloat16: dtypes.int16,
    dtypes.float32: dtypes.int32,
    dtypes.float64: dtypes.int64,
}


@tensor_method
@aliases(x="input", y="other")
def gcd(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The greatest common divisor, which is never negative."""
    return _ops.gcd(x, y)


@tensor_method
@aliases(x="input", y="other")
def lcm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The least common multiple, which is never negative."""
    divisor = _ops.gcd(x, y)
    return _ops.abs(x // _ops.where(divisor == 0, 1, divisor) * y)


def _times_power_of_two(x: Tensor, exponent: Tensor) -> Tensor:
    """In two steps, since the power may be out of range where the product is not."""
    half = _ops.trunc(exponent * 0.5)
    return x * _ops.pow(2.0, half) * _ops.pow(2.0, _ops.where(_ops.isinf(half), half, exponent - half))


@tensor_method
def ldexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """``x * 2**y``, in float64 if either is, and otherwise in float32."""
    dtype = dtypes.float64 if dtypes.float64 in (x.dtype, y.dtype) else dtypes.float32
    return _times_power_of_two(x.astype(dtype), y.astype(dtype))


@tensor_method
def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The mantissa, of magnitude in ``[0.5, 1)``, and the exponent for which ``x == mantissa * 2**exponent``."""
    if not dtypes.is_floating(x.dtype):
        raise TypeError(f"frexp: x must be floating, but is {x.dtype}.")
    exponent = _ops.binary_exponent(x)
    return _times_power_of_two(x, -exponent), exponent


@tensor_method
def nextafter(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The neighbour of ``x`` in the direction of ``y``, among the numbers that their dtype holds."""
    x, y = _ops.where(True, _ops.detach(x), _ops.detach(y)), _ops.where(False, _ops.detach(x), _ops.detach(y))
    if x.dtype not in _BITS:
        raise TypeError(f"nextafter: x and y must be floating, but are {x.dtype}.")
    # The bits of a float count its magnitude upwards.
    start = _ops.where(x == 0, _ops.copysign(x, y), x)
    step = _ops.where((x == 0) | ((y > x) == (x > 0)), 1, -1).astype(_BITS[x.dtype])
    moved = _ops.view_dtype(_ops.view_dtype(start, step.dtype) + step, x.dtype)
    return _ops.where(_ops.isnan(x) | _ops.isnan(y), math.nan, _ops.where(x == y, y, moved))


@tensor_method
def polar(abs: Tensor, angle: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The complex numbers with these magnitudes and angles."""
    return write_out(_ops.complex(abs * _ops.cos(angle), abs * _ops.sin(angle)), out)


gcd_ = twin_of(gcd)
lcm_ = twin_of(lcm)
ldexp_ = twin_of(ldexp)

"""Special functions. Most are computed by SciPy, which is imported on their first use."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._twins import twin_of
from sampan.tensor.methods import tensor_method

__all__ = [
    "digamma",
    "digamma_",
    "erfinv",
    "gammainc",
    "gammainc_",
    "gammaincc",
    "gammaincc_",
    "gammaln",
    "gammaln_",
    "i0",
    "i0_",
    "i0e",
    "i1",
    "i1e",
    "lgamma",
    "lgamma_",
    "multigammaln",
    "multigammaln_",
    "polygamma",
    "polygamma_",
    "sinc",
    "sinc_",
]


@tensor_method
@aliases(x="input")
def lgamma(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
    return _ops.lgamma(x)


@tensor_method
def gammaln(x: Tensor, name: str | None = None) -> Tensor:
    """The same as ``lgamma``."""
    return _ops.lgamma(x)


@tensor_method
@aliases(x="input")
def digamma(x: Tensor, name: str | None = None) -> Tensor:
    """The derivative of ``lgamma``."""
    return _ops.polygamma(x, 0)


@tensor_method
def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """Derivative number ``n`` of ``digamma``."""
    return _ops.polygamma(x, n)


@tensor_method
def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate gamma function of dimension ``p``."""
    if p < 1:
        raise AssertionError(f"multigammaln: p must be at least 1, but is {p}.")
    wide = widened(x)
    terms = _ops.lgamma(_ops.unsqueeze(wide, [-1]) - _ops.progression(p, 0, 0.5, wide.dtype))
    return narrowed(_ops.sum(terms, [-1]) + p * (p - 1) / 4 * math.log(math.pi), x)


def _gamma_arguments(function: str, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    return (
        _ops.require(x, ~(x < 0), f"{function} needs an x that is not negative"),
        _ops.require(y, ~(y < 0), f"{function} needs a y that is not negative"),
    )


@tensor_method
def gammainc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The chance that a gamma variable of order ``x`` is below ``y``. Only ``y`` has a gradient."""
    return _ops.gammainc(*_gamma_arguments("gammainc", x, y))


@tensor_method
def gammaincc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """``1 - gammainc(x, y)``, accurate also where that is small."""
    return _ops.gammaincc(*_gamma_arguments("gammaincc", x, y))


@tensor_method
@aliases(x="input")
def erfinv(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of ``erf``; NaN outside ``[-1, 1]``."""
    return _ops.erfinv(x)


@tensor_method
@aliases(x="input")
def i0(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind and order 0."""
    return _ops.i0(x)


@tensor_method
@aliases(x="input")
def i0e(x: Tensor, name: str | None = None) -> Tensor:
    """``i0(x) * exp(-abs(x))``, without overflow on the way."""
    return _ops.i0e(x)


@tensor_method
@aliases(x="input")
def i1(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind and order 1."""
    return _ops.i1(x)


@tensor_method
@aliases(x="input")
def i1e(x: Tensor, name: str | None = None) -> Tensor:
    """``i1(x) * exp(-abs(x))``, without overflow on the way."""
    return _ops.i1e(x)


@tensor_method
@aliases(x="input")
def sinc(x: Tensor, name: str | None = None) -> Tensor:
    """``sin(pi * x) / (pi * x)``, and 1 at zero."""
    angle = widened(x) * math.pi
    # Near zero the quotient's derivatives cancel to noise, and the series is exact to rounding.
    is_small = _ops.abs(angle) < 0.03
    square = _ops.square(_ops.where(is_small, angle, 0))
    divisor = _ops.where(is_small, 1, angle)
    series = 1 - square / 6 * (1 - square / 20 * (1 - square / 42))
    return narrowed(_ops.where(is_small, series, _ops.sin(divisor) / divisor), x)


digamma_ = twin_of(digamma)
erfinv_ = twin_of(erfinv)
gammainc_ = twin_of(gammainc)
gammaincc_ = twin_of(gammaincc)
gammaln_ = twin_of(gammaln)
i0_ = twin_of(i0)
lgamma_ = twin_of(lgamma)
multigammaln_ = twin_of(multigammaln)
polygamma_ = twin_of(polygamma)
sinc_ = twin_of(sinc)

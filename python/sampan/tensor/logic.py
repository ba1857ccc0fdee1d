"""Comparisons, tests, and operations on truth values and bits."""

from __future__ import annotations

import math
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import is_complex, uint8
from sampan.tensor._call_forms import takes_out
from sampan.tensor._from_sizes import full_like
from sampan.tensor._ordering import nonzero
from sampan.tensor._precision import value_range
from sampan.tensor._sizes import may_match
from sampan.tensor._twins import Operand, binary_twin, method_named, unary_twin, update
from sampan.tensor.methods import tensor_method

__all__ = [
    "allclose",
    "bitwise_and",
    "bitwise_and_",
    "bitwise_invert",
    "bitwise_invert_",
    "bitwise_left_shift",
    "bitwise_left_shift_",
    "bitwise_not",
    "bitwise_not_",
    "bitwise_or",
    "bitwise_or_",
    "bitwise_right_shift",
    "bitwise_right_shift_",
    "bitwise_xor",
    "bitwise_xor_",
    "eq",
    "equal",
    "equal_",
    "equal_all",
    "ge",
    "greater",
    "greater_equal",
    "greater_equal_",
    "greater_than",
    "greater_than_",
    "gt",
    "is_empty",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "le",
    "less",
    "less_",
    "less_equal",
    "less_equal_",
    "less_than",
    "less_than_",
    "logical_and",
    "logical_and_",
    "logical_not",
    "logical_not_",
    "logical_or",
    "logical_or_",
    "logical_xor",
    "logical_xor_",
    "lt",
    "ne",
    "not_equal",
    "not_equal_",
    "signbit",
    "where",
    "where_",
]


@tensor_method
@aliases(x="input", y="other")
def equal(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x == y``, element by element."""
    return write_out(_ops.equal(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def not_equal(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x != y``, element by element."""
    return write_out(_ops.not_equal(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def less_than(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x < y``, element by element."""
    return write_out(_ops.less_than(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def less_equal(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x <= y``, element by element."""
    return write_out(_ops.less_equal(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def greater_than(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x > y``, element by element."""
    return write_out(_ops.greater_than(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def greater_equal(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """``x >= y``, element by element."""
    return write_out(_ops.greater_equal(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def logical_and(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Where both are nonzero."""
    return write_out(_ops.logical_and(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def logical_or(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Where either is nonzero."""
    return write_out(_ops.logical_or(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def logical_xor(x: Tensor, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Where exactly one is nonzero."""
    return write_out(_ops.logical_xor(x, y), out)


@tensor_method
@aliases(x="input")
def logical_not(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Where ``x`` is zero."""
    return write_out(_ops.logical_not(x), out)


@tensor_method
@aliases(x="input", y="other")
def bitwise_and(x: Tensor, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``x & y``."""
    return write_out(_ops.bitwise_and(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def bitwise_or(x: Tensor, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``x | y``."""
    return write_out(_ops.bitwise_or(x, y), out)


@tensor_method
@aliases(x="input", y="other")
def bitwise_xor(x: Tensor, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``x ^ y``."""
    return write_out(_ops.bitwise_xor(x, y), out)


@tensor_method
def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``~x``."""
    return write_out(_ops.bitwise_not(x), out)


@tensor_method
def bitwise_left_shift(
    x: Tensor, y: Operand, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``x << y``. Arithmetic and logical shifts to the left are the same."""
    return write_out(_ops.bitwise_left_shift(x, y), out)


@tensor_method
def bitwise_right_shift(
    x: Tensor, y: Operand, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``x >> y``. An arithmetic shift brings in copies of the sign bit, and a logical one zeros."""
    shifted = _ops.bitwise_right_shift(x, y)
    if not is_arithmetic and shifted.dtype != uint8:
        # After one place the sign bit is clear, and the two kinds agree.
        halved = _ops.bitwise_right_shift(x, 1) & int(value_range(shifted.dtype)[1])
        shifted = _ops.where(_ops.equal(y, 0), shifted, _ops.bitwise_right_shift(halved, y - 1))
    return write_out(shifted, out)


@tensor_method
def bitwise_left_shift_(
    x: Tensor, y: Operand, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``bitwise_left_shift``, written into ``x``, which is returned."""
    return write_out(_ops.bitwise_left_shift_(x, y), out)


@tensor_method
def bitwise_right_shift_(
    x: Tensor, y: Operand, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``bitwise_right_shift``, written into ``x``, which is returned."""
    return write_out(_ops.assign_(x, bitwise_right_shift(x, y, is_arithmetic)), out)


@tensor_method
@aliases(x="input")
@takes_out
def isnan(x: Tensor, name: str | None = None) -> Tensor:
    """Where ``x`` is not a number."""
    return _ops.isnan(x)


@tensor_method
@aliases(x="input")
@takes_out
def isinf(x: Tensor, name: str | None = None) -> Tensor:
    """Where ``x`` is infinite."""
    return _ops.isinf(x)


@tensor_method
@aliases(x="input")
@takes_out
def isfinite(x: Tensor, name: str | None = None) -> Tensor:
    """Where ``x`` is neither infinite nor NaN."""
    return _ops.isfinite(x)


@tensor_method
def signbit(x: Tensor, name: str | None = None) -> Tensor:
    """Where the sign bit is set, as it is in ``-0.0``."""
    return _ops.signbit(x)


@tensor_method
def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    """Where ``x`` is positive infinity."""
    return x == math.inf


@tensor_method
def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    """Where ``x`` is negative infinity."""
    return x == -math.inf


@tensor_method
def isreal(x: Tensor, name: str | None = None) -> Tensor:
    """Where ``x`` has no imaginary part."""
    return _ops.imag(x) == 0 if is_complex(x.dtype) else full_like(x, True, "bool")


@tensor_method
@aliases(x="input", y="other")
def where(
    condition: Tensor,
    x: Operand | None = None,
    y: Operand | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Any:
    """``x`` where the condition holds and ``y`` elsewhere. With neither, the indices at which it holds, by axis."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True, out=out)
    if x is None or y is None:
        raise ValueError("where: give both x and y, or neither.")
    return write_out(_ops.where(condition, x, y), out)


@tensor_method
def where_(condition: Tensor, x: Tensor | None = None, y: Operand | None = None, name: str | None = None) -> Tensor:
    """``where``, written into ``x``, which is returned."""
    if not isinstance(x, Tensor) or y is None:
        raise ValueError("where_: x must be a tensor, and y must be given.")
    return update(x, lambda old: _ops.where(condition, old, y))


def _check_same_dtype(function: str, x: Tensor, y: Tensor) -> None:
    if x.dtype != y.dtype:
        raise ValueError(
            f"(InvalidArgument) {function}: x and y must have one dtype, but have {x.dtype} and {y.dtype}."
        )


@tensor_method
@aliases(x="input", y="other")
@takes_out
def isclose(
    x: Tensor, y: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, name: str | None = None
) -> Tensor:
    """Where ``abs(x - y) <= atol + rtol * abs(y)``. An infinity is close only to itself."""
    _check_same_dtype("isclose", x, y)
    wide = "complex128" if is_complex(x.dtype) else "float64"
    a, b = _ops.cast(_ops.detach(x), wide), _ops.cast(_ops.detach(y), wide)
    distance = _ops.abs(a - b)
    close = (x == y) | (_ops.isfinite(distance) & (distance <= _ops.scale(_ops.abs(b), rtol, atol)))
    return close | (_ops.isnan(x) & _ops.isnan(y)) if equal_nan else close


@tensor_method
def allclose(
    x: Tensor, y: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, name: str | None = None
) -> Tensor:
    """Whether ``isclose`` holds everywhere, as a 0-D tensor."""
    return _ops.all(isclose(x, y, rtol, atol, equal_nan))


@tensor_method
def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Whether the shapes and all elements are equal, as a 0-D tensor."""
    _check_same_dtype("equal_all", x, y)
    if not may_match(x, y):
        return _ops.full([], False, "bool")
    unknown = [
        (a, b) for a, b in zip(dims_of(x), dims_of(y), strict=True) if isinstance(a, Tensor) or isinstance(b, Tensor)
    ]
    if unknown:
        # Sizes that a graph does not know may differ, so only the part that both have is compared.
        x, y = x[tuple(map(slice, dims_of(y)))], y[tuple(map(slice, dims_of(x)))]
    same = _ops.all(x == y)
    for a, b in unknown:
        same = same & _ops.equal(a, b)
    return same


@tensor_method
def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    """Whether ``x`` has no elements, as a 0-D tensor."""
    return _ops.full([], math.prod(dims_of(x)) == 0, "bool")


bitwise_and_ = binary_twin("bitwise_and_", _ops.bitwise_and_)
bitwise_or_ = binary_twin("bitwise_or_", _ops.bitwise_or_)
bitwise_xor_ = binary_twin("bitwise_xor_", _ops.bitwise_xor_)
equal_ = binary_twin("equal_", _ops.equal_)
greater_equal_ = binary_twin("greater_equal_", _ops.greater_equal_)
greater_than_ = binary_twin("greater_than_", _ops.greater_than_)
less_equal_ = binary_twin("less_equal_", _ops.less_equal_)
less_than_ = binary_twin("less_than_", _ops.less_than_)
logical_and_ = binary_twin("logical_and_", _ops.logical_and_)
logical_or_ = binary_twin("logical_or_", _ops.logical_or_)
logical_xor_ = binary_twin("logical_xor_", _ops.logical_xor_)
not_equal_ = binary_twin("not_equal_", _ops.not_equal_)
bitwise_not_ = unary_twin("bitwise_not_", _ops.bitwise_not_)
logical_not_ = unary_twin("logical_not_", _ops.logical_not_)

eq = method_named("eq", equal)
ne = method_named("ne", not_equal)
less = method_named("less", less_than)
less_ = method_named("less_", less_than_)
lt = method_named("lt", less_than)
le = method_named("le", less_equal)
greater = method_named("greater", greater_than)
gt = method_named("gt", greater_than)
ge = method_named("ge", greater_equal)
bitwise_invert = method_named("bitwise_invert", bitwise_not)
bitwise_invert_ = method_named("bitwise_invert_", bitwise_not_)

"""``int``, ``float``, ``abs``, ``round`` and the functions of `math`, on numbers that depend on a tensor."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sampan import _ops
from sampan._core import MISSING, Tensor
from sampan.framework import dtype as dtypes
from sampan.framework.effects import raise_if
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import attributes, native_arguments, number_limits
from sampan.jit.dy2static.converters.placeholders import is_weak, to_number
from sampan.jit.dy2static.converters.trace import current, refuse

# The functions of `math` that have an operator of the same name, by the type of their result.
_OPERATORS = {
    dtypes.float64: ("sqrt", "exp", "log2", "log10", "sin", "cos", "tanh"),
    dtypes.int64: ("floor", "ceil", "trunc"),
    dtypes.bool_: ("isnan", "isinf", "isfinite"),
}
_DOMAIN_ERROR, _RANGE_ERROR = "math domain error", "math range error"


def _as_number(tensor: Tensor, dtype: dtypes.DType) -> Tensor:
    if dtype is not dtypes.int64 or (tensor._is_weak and tensor.dtype is dtype):
        return to_number(tensor, dtype)
    if dtypes.is_floating(tensor.dtype):
        tensor = to_number(tensor, dtypes.float64)
        raise_if(_ops.isnan(tensor), ValueError, "cannot convert float NaN to integer")
        number_limits.check_fits(tensor)
    integer = to_number(tensor, dtype)
    current().unbounded[id(integer)] = integer
    return integer


def _constructor(kind: type, dtype: dtypes.DType) -> Callable[..., Any]:
    def convert(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) == 1 and isinstance(arguments[0], Dense):
            return _as_number(arguments[0], dtype)
        method = attributes.special_method(arguments[0], f"__{kind.__name__}__") if arguments else None
        return method() if method else kind(*arguments, **keywords)

    return convert


_int, _float = _constructor(int, dtypes.int64), _constructor(float, dtypes.float64)


def _is_int(value: Any) -> bool:
    return is_weak(value) and not dtypes.is_floating(value.dtype) and not dtypes.is_complex(value.dtype)


def _power(base: Any, power: Any, /) -> Any:
    if not (isinstance(base, Dense) or isinstance(power, Dense)):
        return native_arguments.run_as_is(math.pow, (base, power), {})
    base, power = _float(base), _float(power)
    answer = base**power
    is_infinite = number_limits.overflowed(answer, base, power)
    raise_if(number_limits.is_undefined(answer, base, power) | (is_infinite & (base == 0)), ValueError, _DOMAIN_ERROR)
    raise_if(is_infinite, OverflowError, _RANGE_ERROR)
    return answer


def _round(number: Any, ndigits: Any = None) -> Any:
    if not is_weak(number):
        return attributes.by_special_method(round)(number, *([] if ndigits is None else [ndigits]))
    if _is_int(number) and (ndigits is None or (type(ndigits) is int and ndigits >= 0)):
        return _int(number)
    if ndigits is not None:
        refuse("a graph cannot round a number to some digits.", 'To print it, format it, as in f"{loss:.4f}".')
    low = _int(_ops.floor(_float(number)))
    up = (number - low > 0.5) | ((number - low == 0.5) & (low % 2 == 1))  # a tie goes to the even one
    return number_limits.derived(low + up, low)


def _absolute(value: Any, /) -> Any:
    if not is_weak(value):
        return attributes.by_special_method(abs)(value)
    return number_limits.derived(abs(_int(value) if _is_int(value) else value), value)


def _check_math(name: str, value: Tensor, answer: Tensor) -> None:
    if name.startswith(("sqrt", "log")):
        raise_if(value < 0 if name == "sqrt" else value <= 0, ValueError, _DOMAIN_ERROR)
    elif name in ("sin", "cos"):
        raise_if(_ops.isinf(value), ValueError, _DOMAIN_ERROR)
    elif name == "exp":
        raise_if(number_limits.overflowed(answer, value), OverflowError, _RANGE_ERROR)


def _by_operator(native: Callable[[Any], Any], name: str, dtype: dtypes.DType) -> Callable[..., Any]:
    is_numpy = isinstance(native, np.ufunc)  # which takes a whole tensor as an array, and has no domain errors

    def compute(value: Any, /, *others: Any, **options: Any) -> Any:
        if not (is_weak(value) if is_numpy else isinstance(value, Dense)) or others or options:
            return native_arguments.run_as_is(native, (value, *others), options)
        if dtype is dtypes.int64 and _is_int(value):
            return _int(value)  # a float would lose its last digits
        value = to_number(value, dtypes.float64)
        answer = getattr(_ops, name)(value)
        if not is_numpy:
            _check_math(name, value, answer)
        return _as_number(answer, dtype)

    return compute


def _log(value: Any, base: Any = MISSING, /) -> Any:
    log = _by_operator(math.log, "log", dtypes.float64)
    return log(value) if base is MISSING else log(value) / log(base)


def converters() -> dict[Any, Callable[..., Any]]:
    """What to call in the place of each."""
    natives = {getattr(math, name): dtype for dtype, names in _OPERATORS.items() for name in names}
    natives |= dict.fromkeys((np.sqrt, np.log, np.ceil, np.floor), dtypes.float64)
    return {
        **{native: _by_operator(native, native.__name__, dtype) for native, dtype in natives.items()},
        math.fabs: _by_operator(math.fabs, "abs", dtypes.float64),
        math.log: _log,
        math.pow: _power,
        abs: _absolute,
        float: _float,
        int: _int,
        round: _round,
    }

"""A graph's integers wrap around, and its floats become NaN or infinite. Where Python's would not, a run raises."""

from __future__ import annotations

import math
from typing import Any

from sampan import _ops
from sampan._core import Tensor
from sampan.framework import dtype as dtypes
from sampan.framework.effects import raise_if
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters.placeholders import is_weak
from sampan.jit.dy2static.converters.trace import current

_LARGE = 2**32  # steps below this take billions of passes to leave the 64 bits


def _is_unbounded(value: object) -> bool:
    trace = current()
    return is_weak(value) and (id(value) in trace.merged or id(value) in trace.unbounded)


def derived(answer: Any, *operands: Any) -> Any:
    """``answer``, noted to be unbounded if any of the operands is. What comes of sizes alone needs no checks."""
    if is_weak(answer) and any(map(_is_unbounded, operands)):
        current().unbounded[id(answer)] = answer
    return answer


def _raise_unless_eager(condition: Any, error: type[Exception], message: str) -> None:
    """For a result that Python has, and the graph has not."""
    current().may_lack_number = True
    raise_if(condition, error, message)


def _check_outgrown(condition: Any) -> None:
    _raise_unless_eager(condition, OverflowError, "this integer outgrows the 64 bits that it has in a graph.")


def check_fits(estimate: Any) -> None:
    """``estimate`` is an integer, computed in floats."""
    _check_outgrown(abs(estimate) >= 2.0**63)


def _is_negative(number: Any) -> Any:
    return id(number) not in current().counters and number < 0


def _has_wrapped(left: Any, symbol: str, right: Any, answer: Tensor) -> Any:
    """A sum or a difference that has wrapped around lies on the wrong side of its first term."""
    if symbol == "+" and (not is_weak(left) or id(left) in current().counters):
        left, right = right, left
    if isinstance(is_negative := _is_negative(right), Dense):
        return (answer < left if symbol == "+" else answer > left) != is_negative
    return answer < left if (symbol == "+") != is_negative else answer > left


def _is_finite(number: Any) -> Any:
    return abs(number) < math.inf


def overflowed(answer: Tensor, *operands: Any) -> Any:
    """Whether finite numbers have given an infinity."""
    found = _ops.isinf(answer)
    for operand in operands:
        found = found & _is_finite(operand)
    return found


def is_undefined(answer: Tensor, *operands: Any) -> Any:
    """Whether a NaN has come of numbers that were none."""
    found = _ops.isnan(answer)
    for operand in operands:
        found = found & (operand == operand)
    return found


def _check_float_power(base: Any, power: Any, answer: Tensor) -> None:
    is_infinite = overflowed(answer, base, power)
    raise_if(is_infinite & (base == 0), ZeroDivisionError, "0.0 cannot be raised to a negative power")
    raise_if(is_infinite, OverflowError, "this power is too large for a float.")
    is_whole = power.dtype is dtypes.int64 if isinstance(power, Dense) else power % 1 == 0
    if not is_whole and (isinstance(base, Dense) or base < 0):
        message = "this power is a complex number, and the graph was built for a real one."
        _raise_unless_eager(is_undefined(answer, base, power), ValueError, message)


def _check_integer(left: Any, symbol: str, right: Any, answer: Tensor) -> None:
    if symbol in ("<<", ">>") and (is_negative := right < 0) is not False:
        raise_if(is_negative, ValueError, "negative shift count")
    is_large = [_is_unbounded(side) or (not is_weak(side) and abs(side) >= _LARGE) for side in (left, right)]
    if symbol == "<<":
        check_fits(left * 2.0**right)
    elif symbol == "**" and (any(is_large) or is_weak(right)):
        check_fits((left * 1.0) ** right)
    elif symbol == "*" and any(is_large):
        check_fits(left * 1.0 * right)
    elif symbol in ("+", "-") and all(is_large):
        _check_outgrown(_has_wrapped(left, symbol, right, answer))
    if any(is_large) or symbol == "<<" or (symbol == "**" and is_weak(right)):
        current().unbounded[id(answer)] = answer


def check_operation(left: Any, symbol: str, right: Any, answer: Tensor) -> None:
    """For ``answer = left <symbol> right``, all of them numbers."""
    if answer.dtype is dtypes.int64:
        _check_integer(left, symbol, right, answer)
    elif answer.dtype is dtypes.float64 and symbol == "**":
        _check_float_power(left, right, answer)

"""Arithmetic, comparisons, ``is`` and ``in``."""

from __future__ import annotations

import collections
import enum
import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from sampan import _core
from sampan._core import MISSING
from sampan.framework import dtype as dtypes
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import (
    attributes,
    branches,
    builtin_functions,
    forms,
    iteration,
    lists,
    loops,
    number_limits,
    subscripts,
    text,
    unseen,
)
from sampan.jit.dy2static.converters.placeholders import (
    Message,
    OneOf,
    Partial,
    Placeholder,
    Run,
    has_runs,
    is_weak,
    load,
    negate,
    to_number,
)
from sampan.jit.dy2static.converters.trace import Trace, active, refuse
from sampan.jit.guards import IMMUTABLE
from sampan.tensor._members import Size

_ARITHMETIC = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow", "@": "matmul",
    "<<": "lshift", ">>": "rshift", "&": "and", "|": "or", "^": "xor",
}  # fmt: skip
# Each with its mirror image.
_COMPARISONS = {"==": "eq eq", "!=": "ne ne", "<": "lt gt", "<=": "le ge", ">": "gt lt", ">=": "ge le"}
_UNARY = {"-": "__neg__", "+": "__pos__", "~": "__invert__"}

# The methods that Python tries: in place, on the left operand, on the right one.
_METHODS: dict[str, tuple[str | None, str, str]] = {
    **{symbol: (None, f"__{name}__", f"__r{name}__") for symbol, name in _ARITHMETIC.items()},
    **{f"{symbol}=": (f"__i{name}__", f"__{name}__", f"__r{name}__") for symbol, name in _ARITHMETIC.items()},
    **{symbol: (None, f"__{names[:2]}__", f"__{names[3:]}__") for symbol, names in _COMPARISONS.items()},
}
_FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    **{symbol: getattr(operator, in_place or left) for symbol, (in_place, left, _) in _METHODS.items()},
    "is": operator.is_,
    "is not": operator.is_not,
    "in": lambda a, b: a in b,
    "not in": lambda a, b: a not in b,
}
_NUMERIC = (Dense, int, float)
_COMPARED_BY_PARTS = (list, tuple, dict, set, collections.deque, types.SimpleNamespace)


def operate(left: Any, symbol: str, right: Any) -> Any:
    """``left <symbol> right``."""
    trace = active.trace
    if trace is None:
        return _FUNCTIONS[symbol](left, right)
    if symbol not in _METHODS:
        answer = _is(trace, left, right) if symbol.startswith("is") else _contains(trace, load(right), load(left))
        return negate(answer) if "not" in symbol else answer
    left, right = _operand(left, symbol, right), _operand(right, symbol, left)
    if isinstance(left, _NUMERIC) and isinstance(right, _NUMERIC):
        if symbol not in _COMPARISONS and symbol[0] not in "&|^":
            left, right = _counted(left, right), _counted(right, left)
        answer = _FUNCTIONS[symbol](left, right)
        if is_weak(answer):
            number_limits.check_operation(left, symbol.removesuffix("="), right, answer)
        return answer
    if type(left) is OneOf:
        return branches.for_each_option(left, lambda option: operate(option, symbol, right))
    if type(right) is OneOf:
        return branches.for_each_option(right, lambda option: operate(left, symbol, option))
    if symbol in ("+", "+=") and Message in (type(left), type(right)):
        return text.concatenate(left, right)
    if symbol in ("%", "%=") and isinstance(left, str):
        return text.formatted(left.__mod__, right)
    if symbol in ("==", "!=") and any(type(side) is Size and any(map(is_weak, side)) for side in (left, right)):
        left, right = (list(side) if isinstance(side, (Size, tuple)) else side for side in (left, right))
    if symbol == "*" and type(right) in (list, tuple) and is_weak(left):
        left, right = right, left
    if symbol == "*" and type(left) in (list, tuple) and is_weak(right):
        items = left
        return type(items)(iteration.collect(iteration.make_range(right), lambda _: list(items)))
    if (answer := _by_methods(left, symbol, right)) is not NotImplemented:
        return answer
    return _on_native_objects(trace, left, symbol, right)


def _operand(value: Any, symbol: str, other: Any) -> Any:
    """A sum that starts as 0 is a tensor of zeros in the graph, which gives the same wherever it is broadcast."""
    is_sum = type(value) is Partial and forms.is_number(value.otherwise) and isinstance(value.value, Dense)
    if is_sum and isinstance(other, Dense) and not other._is_weak and symbol[0] in "+-*/":
        own, sizes = forms.Leaf.of(value.value), _core.known_sizes(other)
        is_covered = all(a in (b, -1) or b < 0 for a, b in zip(own.sizes[::-1], sizes[::-1], strict=False))
        keeps_value = forms.kind_of(forms.Leaf.of(value.otherwise).dtype) <= forms.kind_of(own.dtype)
        if own.dtype is other.dtype and len(own.sizes) <= len(sizes) and is_covered and keeps_value:
            return value.value
    return load(value)


def _counted(value: Any, other: Any) -> Any:
    """Python computes with a bool as with an int."""
    is_number = not isinstance(other, Dense) or other._is_weak
    return to_number(value, dtypes.int64) if is_number and is_weak(value) and value.dtype is dtypes.bool_ else value


def _by_methods(left: Any, symbol: str, right: Any) -> Any:
    in_place, forward, mirrored = _METHODS[symbol]
    attempts = [(left, forward, right), (right, mirrored, left)]
    if type(left) is type(right):
        attempts = attempts if symbol in _COMPARISONS else attempts[:1]
    elif isinstance(right, type(left)):
        is_overridden = getattr(type(right), mirrored, None) is not getattr(type(left), mirrored, None)
        attempts = attempts[::-1] if is_overridden or symbol in _COMPARISONS else attempts
    attempts = [(left, in_place, right), *attempts] if in_place else attempts
    methods = [attributes.special_method(owner, name) for owner, name, _ in attempts]
    if symbol == "!=" and not any(methods) and any(attributes.special_method(side, "__eq__") for side in (left, right)):
        return branches.logical_not(operate(left, "==", right))
    for method, (owner, name, other) in zip(methods, attempts, strict=True) if any(methods) else ():
        if method is None and hasattr(type(owner), name):
            method = attributes.converted_method(owner, name)
        if method is not None and (answer := method(other)) is not NotImplemented:
            return answer
    return NotImplemented


def _on_native_objects(trace: Trace, left: Any, symbol: str, right: Any) -> Any:
    in_place = _METHODS[symbol][0]
    has_array = any(isinstance(side, np.ndarray) for side in (left, right))
    if has_array and (is_weak(left) or is_weak(right)) and trace.can_run_eagerly:  # or else it becomes a tensor
        refuse("this array would depend on a tensor.", "Make it a tensor first.")
    if in_place and hasattr(type(left), in_place):
        trace.will_change(left)
        right = iteration.splice(right) if isinstance(left, list) and symbol == "+=" else right
    elif symbol in _COMPARISONS and isinstance(left, (list, tuple)) and isinstance(right, (list, tuple)):
        if symbol in ("==", "!=") and (text.shows_tensors(left) or text.shows_tensors(right)):
            return _are_equal(left, right) if symbol == "==" else negate(_are_equal(left, right))
        if has_runs(left) or has_runs(right):
            Run.refuse()
    if symbol in _COMPARISONS:
        unseen.guard_reachable(trace, [side for side in (left, right) if isinstance(side, _COMPARED_BY_PARTS)])
    return _FUNCTIONS[symbol](left, right)


def _are_equal(left: Any, right: Any) -> Any:
    if isinstance(left, list) != isinstance(right, list):
        return False
    if has_runs(left) or has_runs(right):
        return lists.length(left or right) == 0 if not (left and right) else Run.refuse()
    pairs = loops.Generator(list(zip(left, right, strict=False)), lambda pair: equals(*pair))
    return len(left) == len(right) and builtin_functions.every(pairs)


def _is(trace: Trace, left: Any, right: Any) -> Any:
    for one, other in ((left, right), (right, left)):
        if type(one) is Partial and one.otherwise is MISSING:
            return _is(trace, one.load(), other)
        if type(one) is Partial and other is None:
            return one.otherwise is None and negate(one.present)
        if type(one) is OneOf:
            return branches.for_each_option(one, functools.partial(_is, trace, other))
    left, right = load(left), load(right)
    if left is right or left is None or right is None:
        return left is right
    if all(isinstance(side, bool) or (is_weak(side) and side.dtype is dtypes.bool_) for side in (left, right)):
        return left == right
    is_merged = any(id(side) in trace.merged or trace.copies.is_shared(side) for side in (left, right))
    is_comparable = all(isinstance(side, _NUMERIC) for side in (left, right)) or type(left) is type(right)
    is_given = [id(side) in trace.arguments for side in (left, right)]
    may_be_captured = any(is_given) and any(map(trace.guards.is_outside, (left, right)))
    is_copied = any(id(side) in trace.argument_copies for side in (left, right))
    may_be_original = is_copied and all(map(trace.guards.is_outside, (left, right)))
    if is_comparable and (is_merged or may_be_captured or may_be_original or is_weak(left) or is_weak(right)):
        refuse("whether these are one object differs from run to run.", "Compare values with ==, or keep a flag.")
    return False


def _contains(trace: Trace, container: Any, item: Any) -> Any:
    if type(item) is OneOf:
        return branches.for_each_option(item, functools.partial(_contains, trace, container))
    if (method := attributes.special_method(container, "__contains__")) is not None:
        return branches.truth(method(item))
    if isinstance(item, Placeholder):
        item.refuse()
    is_hashed = isinstance(container, (dict, set, frozenset, type({}.keys())))
    if is_hashed and not is_weak(item):
        return subscripts.key(item, container) in container
    if isinstance(container, (str, bytes, Dense, enum.EnumMeta)) or hasattr(type(container), "__array__"):
        return item in container
    if (
        isinstance(item, IMMUTABLE)
        and isinstance(container, (range, list, tuple))
        and not text.shows_tensors(container)
    ):
        unseen.guard_search(trace, item, container)
        return item in container
    return builtin_functions.some(loops.Generator(container, lambda each: equals(each, item)))


def equals(first: Any, second: Any) -> Any:
    return first is second or branches.truth(operate(first, "==", second))


def unary(symbol: str, operand: Any) -> Any:
    if active.trace is not None:
        if (method := attributes.special_method(operand, _UNARY[symbol])) is not None:
            return method()
        if is_weak(operand):
            return number_limits.derived(getattr(operator, _UNARY[symbol])(_counted(operand, 0)), operand)
    return getattr(operator, _UNARY[symbol])(operand)


def converters() -> dict[Any, Callable[..., Any]]:
    """What to call in the place of each function of `operator` that stands for syntax."""

    def binary(symbol: str) -> Callable[[Any, Any], Any]:
        return lambda left, right, /: operate(left, symbol, right)

    return {
        **{_FUNCTIONS[symbol]: binary(symbol) for symbol in (*_METHODS, "is", "is not")},
        **{getattr(operator, name): functools.partial(unary, symbol) for symbol, name in _UNARY.items()},
        operator.contains: lambda container, item, /: operate(item, "in", container),
        operator.not_: branches.logical_not,
        operator.truth: branches.truth,
    }


def chain(left: Any, symbol: str, right: Callable[[], Any], *rest: Any) -> Any:
    """``left < middle < right``, with each operand after the first as a function."""
    middle = right()
    answer = operate(left, symbol, middle)
    return branches.logical_and(answer, lambda: chain(middle, *rest)) if rest else answer


class Updated:
    """The old value in ``owner.name += value``, which Python then gives the operator to."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _update(symbol: str) -> Callable[[Updated, Any], Any]:
    return lambda self, right: operate(self.value, f"{symbol}=", right)


for _symbol, _name in _ARITHMETIC.items():
    setattr(Updated, f"__i{_name}__", _update(_symbol))

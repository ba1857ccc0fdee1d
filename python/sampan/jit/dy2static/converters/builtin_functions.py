"""Python's own functions, where a tensor or a user's class needs them to be converted."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from sampan._core import MISSING, Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.effects import raise_if
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import (
    attributes,
    branches,
    calls,
    forms,
    iteration,
    lists,
    loops,
    native_arguments,
    number_functions,
    number_limits,
    operators,
    subscripts,
    text,
)
from sampan.jit.dy2static.converters.placeholders import (
    UNSET,
    Message,
    OneOf,
    Partial,
    Placeholder,
    has_runs,
    is_weak,
    load,
    negate,
)
from sampan.jit.dy2static.converters.trace import current, refuse
from sampan.jit.dy2static.rewriters.syntax import PREFIX
from sampan.tensor.conversion import is_tensor


def _length(value: Any) -> Any:
    if isinstance(value, Dense) and value.ndim > 0:
        return dims_of(value)[0]
    if type(value) is iteration.Indexed and not value.is_iterator:
        return value.length()
    return lists.length(value) if has_runs(value) else (attributes.special_method(value, "__len__") or value.__len__)()


def _vars(owner: Any = MISSING, /) -> Any:
    """Without an owner, the caller's own variables, as ``LayerHelper(name, **locals())`` asks for them."""
    if owner is not MISSING:
        return attributes.read_attribute(owner, "__dict__")
    frame = sys._getframe(2)  # above `calls._call_loaded`
    found = {name: value for name, value in frame.f_locals.items() if not name.startswith(PREFIX)}
    is_a_part = frame.f_code.co_name.startswith((PREFIX, "<"))  # which holds only the variables that it mentions
    if is_a_part or any(isinstance(value, Placeholder) for value in found.values()):
        refuse("a graph cannot tell what locals() holds here.", "Name the variables that are meant.")
    return {name: value for name, value in found.items() if value is not UNSET}


def _len(value: Any, /) -> Any:
    return _length(value) if hasattr(type(value), "__len__") or type(value) is iteration.Indexed else len(value)


def _is_int(value: Any) -> bool:
    return type(value) is int or (is_weak(value) and value.dtype is dtypes.int64)


def _extreme(native: Callable[..., Any], symbol: str) -> Callable[..., Any]:
    def better(best: tuple[Any, Any], other: tuple[Any, Any]) -> Any:
        if all(_is_int(score) and score is item for score, item in (best, other)):
            winner = (iteration.smaller if native is min else iteration.larger)(best[0], other[0])
            return (number_limits.derived(winner, best[0], other[0]),) * 2
        return branches.choose(operators.operate(other[0], symbol, best[0]), lambda: other, lambda: best)

    def extreme(*arguments: Any, key: Any = None, default: Any = MISSING) -> Any:
        if len(arguments) != 1 and default is not MISSING:
            return native(*arguments, default=default)  # which raises
        items = arguments[0] if len(arguments) == 1 else arguments
        best = None

        def consider(item: Any) -> None:
            nonlocal best
            pair = (item if key is None else calls.convert(key)(item), item)
            best = branches.choose(operators.operate(best, "is", None), lambda: pair, lambda: better(load(best), pair))

        loops.for_loop(items, consider)
        if default is not MISSING:
            return branches.choose(operators.operate(best, "is", None), lambda: default, lambda: load(best)[1])
        if type(best) is Partial:
            raise_if(negate(best.present), ValueError, f"{native.__name__}() arg is an empty sequence")
            return best.value[1]
        return native(()) if best is None else best[1]

    return extreme


def _fold(symbol: str, items: Any, start: Any) -> Any:
    if isinstance(items, (list, tuple)) and all(type(item) in (int, float) for item in (*items, start)):
        return sum(items, start) if symbol == "+" else math.prod(items, start=start)  # sum compensates for rounding
    total = start

    def take(item: Any) -> None:
        nonlocal total
        total = operators.operate(total, symbol, item)

    loops.for_loop(items, take)
    return load(total)


def _reduce(function: Any, items: Any, start: Any = MISSING, /) -> Any:
    if not iteration.has_unknown_length(items):
        arguments = (function, items) if start is MISSING else (function, items, start)
        return native_arguments.run_as_is(functools.reduce, arguments, {})
    if start is MISSING:
        items = list(iteration.splice(items))
        raise_if(lists.length(items) == 0, TypeError, "reduce() of empty iterable with no initial value")
        start, items = lists.read(items, 0), lists.read(items, slice(1, None))

    def take(item: Any) -> None:
        nonlocal start
        start = calls.convert(function)(start, item)

    loops.for_loop(items, take)
    return load(start)


def _search(items: Any, wanted: bool) -> Any:
    """Whether the truth of any item is ``wanted``."""
    found: Any = False

    def look(item: Any) -> None:
        nonlocal found
        found = branches.truth(item) if wanted else branches.logical_not(item)

    loops.for_loop(loops.Until(items, lambda: found), look)
    return found


def some(items: Any, /) -> Any:
    return _search(items, True)


def every(items: Any, /) -> Any:
    return negate(_search(items, False))


def type_of(value: Any) -> type:
    """The class that the value has eagerly."""
    trace = current()
    if type(value) is Message:
        return str
    if isinstance(value, Placeholder):
        value.refuse()
    if id(value) in trace.widened:
        refuse("the type of this value differs from run to run.", "Give it one type on every path.")
    if is_weak(value):
        return (bool, int, float, complex)[forms.kind_of(value.dtype)]
    if type(value) is iteration.Indexed and not value.is_iterator:
        return range
    return trace.arguments[id(value)][2] if id(value) in trace.arguments else type(value)


def _isinstance(value: Any, kinds: Any, /) -> Any:
    if type(value) is OneOf:
        return branches.for_each_option(value, lambda option: _isinstance(option, kinds))
    if id(value) in current().widened and len({issubclass(k, kinds) for k in (Tensor, bool, int, float)}) == 1:
        return issubclass(Tensor, kinds)
    kind = type_of(value)
    if hasattr(kind, "_passes_for_tensor"):  # as a sparse tensor does, though not to the code in this package
        return issubclass(Tensor, kinds) or isinstance(value, kinds)
    return isinstance(value, kinds) if kind is type(value) else issubclass(kind, kinds)


def _getattr(owner: Any, name: str, default: Any = MISSING, /) -> Any:
    try:
        return getattr(type_of(owner)(), name) if is_weak(owner) else attributes.read_attribute(owner, name)
    except AttributeError:
        if default is MISSING:
            raise
        return default


def _hasattr(owner: Any, name: str, /) -> bool:
    absent = object()
    return _getattr(owner, name, absent) is not absent


def _iter(source: Any, sentinel: Any = MISSING, /) -> Any:
    if sentinel is MISSING:
        return iter(iteration.iterable(source))
    return itertools.takewhile(lambda item: not operators.equals(item, sentinel), iter(calls.convert(source), MISSING))


def _next(iterator: Any, *default: Any) -> Any:
    return next(iteration.iterable(iterator) if hasattr(type(iterator), "__next__") else iterator, *default)


def _numpy_prod(*arguments: Any, **keywords: Any) -> Any:
    """Models take the product of a shape this way."""
    is_sequence = len(arguments) == 1 and not keywords and isinstance(arguments[0], (list, tuple))
    if is_sequence and any(map(is_weak, arguments[0])):
        return _fold("*", arguments[0], 1)
    return native_arguments.run_as_is(np.prod, arguments, keywords)


def _str(*arguments: Any, **keywords: Any) -> Any:
    return text.converted(str, arguments[0]) if len(arguments) == 1 and not keywords else str(*arguments, **keywords)


@functools.cache
def converters() -> dict[Any, Callable[..., Any]]:
    """What to call in the place of each."""
    return {
        **number_functions.converters(),
        **operators.converters(),
        functools.reduce: _reduce,
        np.isscalar: lambda element: is_weak(element) or np.isscalar(element),
        is_tensor: lambda x: _isinstance(x, Tensor),
        pow: lambda base, exp, mod=None: operators.operate(base, "**", exp) if mod is None else pow(base, exp, mod),
        math.prod: lambda items, /, *, start=1: _fold("*", items, start),
        np.prod: _numpy_prod,
        operator.index: iteration.to_index,
        operator.getitem: subscripts.read_item,
        operator.setitem: subscripts.write_item,
        all: every,
        any: some,
        bool: lambda value=False, /: branches.truth(value),
        delattr: attributes.write_attribute,
        divmod: lambda a, b, /: (operators.operate(a, "//", b), operators.operate(a, "%", b)),
        enumerate: iteration.make_enumerate,
        format: lambda value, spec="", /: text.field(value, "", spec),
        getattr: _getattr,
        hasattr: _hasattr,
        hash: lambda value, /: attributes.by_special_method(hash)(subscripts.key(value)),
        isinstance: _isinstance,
        id: lambda value, /: id(subscripts.key(value) if isinstance(value, Dense) else value),
        iter: _iter,
        len: _len,
        list: lambda items=(), /: list(iteration.splice(items)),
        locals: _vars,
        map: lambda function, /, *iterables: iteration.make_map(calls.convert(function), *iterables),
        max: _extreme(max, ">"),
        min: _extreme(min, "<"),
        next: _next,
        print: text.print_values,
        range: iteration.make_range,
        repr: functools.partial(text.converted, repr),
        reversed: iteration.make_reversed,
        setattr: attributes.write_attribute,
        str: _str,
        sum: lambda items, /, start=0: _fold("+", items, start),
        tuple: lambda items=(), /: tuple(iteration.splice(items)),
        type: lambda *arguments: type_of(arguments[0]) if len(arguments) == 1 else type(*arguments),
        vars: _vars,
        warnings.warn: text.warn,
        zip: iteration.make_zip,
        **{harmless: harmless for harmless in (breakpoint, callable, issubclass, slice, super)},
    }
